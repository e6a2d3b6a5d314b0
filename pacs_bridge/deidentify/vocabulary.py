"""Words and phrases that look like identifiers and are not."""

import functools
import re
import unicodedata
from importlib.resources import files

import yaml

from pacs_models.text.language import english_words
from pacs_models.text.lexicon import mentions

_LISTS = {
    name: words.split()
    for name, words in yaml.safe_load(files(__package__).joinpath("words.yaml").read_bytes()).items()
}
CLINICAL = frozenset(_LISTS["clinical"])
EVERYDAY = frozenset(_LISTS["everyday"])
NAMES_TOO = frozenset(_LISTS["names_too"])
GENERIC = frozenset(_LISTS["generic"])
EPONYMS = frozenset(_LISTS["eponyms"])

UNIT = r"(?:[mcµμ]m[23²³]?|m[lLg]|cc|kg|mGy|c?Gy|mSv|HU|ms|ppm|mmHg|mCi|MBq|kVp?|mAs?|IU|units|degrees|%|°|毫米|厘米)"
_VALUE = r"\d{1,6}(?:[.,]\d{1,3})?"
_EPONYM = f"(?:{'|'.join(EPONYMS)})"
_NAMED_THING = (
    "disease|syndrome|sign|criteria|classification|score|scale|grade|index|malformation|palsy|lymphoma|sarcoma|tumou?r"
    "|cyst|cleft|pouch|cave|area|gyrus|fissure|cistern|aqueduct|spaces?|ratio|type|fracture|reservoir|shunt|angle|line"
    "|triangle|encephalopathy|aphasia|dementia|degeneration|anomaly|continuum|variant|protocol|units?|canal|membrane"
    "|reflex|test|maneuver|manoeuvre|phenomenon|procedure|bodies|body|cell|ventricle|nodes?|stage|risk"
)
_PROTECTED = re.compile(
    rf"(?<![\w./-]){_VALUE}(?: ?(?:x|×|\*|-|–|to|by) ?{_VALUE}){{0,3}} ?{UNIT}(?![a-z])"
    r"|\b(?:circle|foram[ei]n\w*|veins?|artery|arteries|aqueduct|torcula\w*|canal|membrane|tract|fissure|loop|fossae?)"
    rf"\s+of\s+{_EPONYM}\b"
    rf"|\b{_EPONYM}(?:(?:[-–/]|\s+and\s+|\s+){_EPONYM}){{0,2}}(?:['’]s?)?"
    rf"\s+(?:(?:{_NAMED_THING})s?|[0-6](?![\d/.-]\d)|i{{1,3}}|iv)\b"
    rf"|\b{_EPONYM}(?:[-–]{_EPONYM}){{1,2}}\b|willis\s?(?:动脉)?环|monro\s?孔|galen\s?静脉"
    r"|\b(?:white|gr[ae]y)[\s/-]+(?:and\s+)?(?:white|gr[ae]y|matter)\b"
    r"|\bmay\s+(?:be|not|also|have|represent|reflect|indicate|suggest)\b",
    re.IGNORECASE,
)
# After a name, one of these makes it a medical term, even if the lists above lack it.
NAMES_A_THING = re.compile(
    r"(?:['’]s?)?\s+(?i:disease|syndrome|sign|criteria|classification|score|scale|malformation|palsy|reflex|risk)\b"
)
_UNACCENTED = {"ø": "o", "ł": "l", "đ": "d", "ı": "i"}


@functools.cache
def _plain(char: str) -> str:
    if "\u3040" <= char <= "\ud7af":  # Kana and Hangul decompose into other letters.
        return char
    base = unicodedata.normalize("NFKD", char)[0].casefold()[0]
    return _UNACCENTED.get(base, base)


def fold(text: str) -> str:
    """Lower case without accents, character for character."""
    return text.lower() if text.isascii() else "".join(map(_plain, text))


def protected(text: str) -> bytearray:
    """1 for each character of a measurement or a medical term."""
    mask = bytearray(len(text))
    for match in _PROTECTED.finditer(fold(text)):
        mask[match.start() : match.end()] = b"\1" * len(match[0])
    return mask


def is_term(word: str) -> bool:
    """The lexicons of reports know it or, in a script without spaces, a part of it."""
    return word in english_words() or any(part.term for part in mentions(word))


def is_ordinary(phrase: str) -> bool:
    """Made of everyday and clinical words, single letters and codes such as T2."""
    words = re.findall(r"[^\W_]+", fold(phrase))
    return all(word in CLINICAL or word in EVERYDAY or re.fullmatch(r"[a-z]|.*\d.*", word) for word in words)

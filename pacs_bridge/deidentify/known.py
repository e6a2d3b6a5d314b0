"""Finds the identifiers that a message or a header gave, in any order, case, punctuation or accents."""

import itertools
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from datetime import date

from pacs_bridge.deidentify.spans import DATE, NAME, NUMBER, PLACE, Span
from pacs_bridge.deidentify.vocabulary import CLINICAL, EVERYDAY, GENERIC, NAMES_TOO, fold, is_term
from pacs_hl7.identifiers import OTHER_WORDS

_UNSPACED = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"  # scripts in which a name runs on into the next word
_IS_UNSPACED = re.compile(f"[{_UNSPACED}]")
_WORD = re.compile(rf"[{_UNSPACED}]+|[^\W_{_UNSPACED}]+")
_DATE = re.compile(r"((?:18|19|20)\d\d)[-./]?(\d\d)[-./]?(\d\d)(?:\d{4,6}(?:\.\d+)?)?(?:[+-]\d{4})?")
_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905
_SPELT_OUT = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ß": "ss", "ø": "oe", "å": "aa"})
_ORDINARY = CLINICAL | EVERYDAY | NAMES_TOO
_BETWEEN_NAMES = re.compile(r"[\s,.^'’_-]{1,3}(?:\w\.?\s)?")
_WIDEST_GAP = 6  # that it matches
_NEITHER = re.compile(r"[\W_]+")  # letter nor digit
_CODE = re.compile(r"(?!b\d+$)(?=.{5})(?:\D*\d){4}.*")  # not b1000, 2019 or R132H


def find_known(text: str, known: Iterable[str], is_common: Callable[[str], bool]) -> list[Span]:
    """`is_common` tells a word of the language from a name, for the words of fields that may hold either."""
    folded = fold(text)
    forms: dict[str, str] = {}
    for value in (unicodedata.normalize("NFKC", value) for value in dict.fromkeys(known)):
        if value.startswith(OTHER_WORDS):
            forms = dict(_strange_words(fold(value.removeprefix(OTHER_WORDS)), folded, is_common)) | forms
        else:
            forms |= dict(_forms(value.strip()))
    # Letters and digits alone, so that (555) 010-2000 is found as 555.010.2000 and O'Brien as OBRIEN.
    squeezed = _NEITHER.sub("", folded)
    if not (forms := {form: stand_in for form, stand_in in forms.items() if form in squeezed}):
        return []
    places = [at for at, char in enumerate(folded) if char.isalnum()]
    sure: list[Span] = []
    doubtful: list[Span] = []
    for form, stand_in in forms.items():
        for match in re.finditer(f"(?={re.escape(form)})", squeezed):
            span = Span(places[match.start()], places[match.start() + len(form) - 1] + 1, stand_in)
            found = text[span.start : span.end]
            if _is_edge(folded, span.start) and _is_edge(folded, span.end) and not _is_accident(found, stand_in):
                (doubtful if form in _ORDINARY and found.islower() else sure).append(span)
    return sure + _beside_names(text, doubtful, [span for span in sure + doubtful if span.stand_in == NAME])


def _beside_names(text: str, spans: list[Span], names: list[Span]) -> list[Span]:
    starts, ends = {name.start for name in names}, {name.end for name in names}
    return [
        span
        for span in spans
        if any(
            (span.end + gap in starts and _BETWEEN_NAMES.fullmatch(text, span.end, span.end + gap))
            or (span.start - gap in ends and _BETWEEN_NAMES.fullmatch(text, span.start - gap, span.start))
            for gap in range(1, _WIDEST_GAP + 1)
        )
    ]


def _strange_words(words: str, text: str, is_common: Callable[[str], bool]) -> Iterator[tuple[str, str]]:
    """Those that are in the text and that no vocabulary knows. Both are folded."""
    for word in _WORD.findall(words):
        if _CODE.fullmatch(word) and word in text:
            yield word, NUMBER
        for part in re.findall(r"\D{3,}" if word.isascii() else r"\D{2,}", word):
            if part in text and _is_distinctive(part) and not is_term(part) and not is_common(part):
                yield part, NAME


def _is_edge(text: str, at: int) -> bool:
    pair = text[max(at - 1, 0) : at + 1]
    return len(pair) < 2 or not (pair.isdigit() or pair.isalpha()) or bool(_IS_UNSPACED.search(pair))


def _is_accident(found: str, stand_in: str) -> bool:
    """Ordinary text that spells an identifier once it is squeezed: "in a" for Ina, 1.25 for the number 125."""
    if stand_in == NUMBER:
        return bool(re.fullmatch(r"\d{1,2}[.,]\d{1,2}", found))
    words = found.split()
    return len(words) > 1 and all(word in EVERYDAY for word in words)


def _forms(value: str) -> Iterator[tuple[str, str]]:
    """Each spelling to look for, squeezed, with its stand-in."""
    if "^" in value or not re.search(r"[\d@]", value):
        for spelling in {value, value.lower().translate(_SPELT_OUT)}:
            yield from _name_forms(spelling)
        return
    words = _WORD.findall(fold(value))
    yield from ((form, DATE) for form in _date_forms(value))
    whole = "".join(words)
    numbers = {whole, *(word for word in words if len(word) > 4 and not word.isalpha())}
    numbers |= {digits.lstrip("0") for digits in re.findall(r"\d{5,}", whole) if len(digits.lstrip("0")) > 3}
    if whole.isdigit() and len(words) > 1 and 10 <= len(whole) <= 13:  # a phone number, without its prefixes
        numbers |= {whole[-10:], whole[-7:]}
    # Shorter ones would take T2 and M1 out of the findings.
    yield from ((number, NUMBER) for number in numbers if len(number) > 2)
    if " " in value:  # an address
        yield from ((word, PLACE) for word in words if word.isalpha() and _is_distinctive(word))


def _name_forms(value: str) -> Iterator[tuple[str, str]]:
    for group in value.split("="):
        person = "^" in value
        parts = [_WORD.findall(fold(part)) for part in (group.split("^")[:3] if person else group.split())]
        words = [word for part in parts for word in part]
        joined = ["".join(part) for part in parts if part]
        stand_in = NAME if person or GENERIC.isdisjoint(words) else PLACE
        singles = [word for word in words + joined if len(word) > 1]
        if person:
            yield from ((word, NAME) for word in singles if word not in CLINICAL or len(word) < 4)
        else:
            wanted = (word for word in singles if _is_distinctive(word) or (stand_in == NAME and word in NAMES_TOO))
            yield from ((word, stand_in) for word in wanted)
        # Run together, as Chinese names and their pinyin are.
        orders = [order for size in (2, 3) for order in itertools.permutations(joined, size)] if len(joined) < 4 else []
        for order in [joined, *(orders if stand_in == NAME else ())]:
            whole = "".join(order)
            long_enough = len(whole) > (1 if _IS_UNSPACED.match(whole) else 3)
            if len(order) > 1 and long_enough and not CLINICAL.issuperset(order):
                yield whole, stand_in


def _is_distinctive(word: str) -> bool:
    return word not in _ORDINARY and word not in GENERIC and len(word) > 1


def _date_forms(value: str) -> set[str]:
    """The spellings that no pattern could tell from another number: 210164, 21 1 64."""
    try:
        day = date(*map(int, match.groups())) if (match := _DATE.fullmatch(value)) else None
    except ValueError:
        return set()
    if not day:
        return set()
    months = (f"{day.month:02}", _MONTHS[day.month - 1])
    years = (f"{day:%Y}", f"{day:%y}")
    parts = [*itertools.product(years, months, [f"{day:%d}"])]
    if day.month > 9 or day.day > 9:  # Without their zeros, the others are too like any number.
        parts += [(year, str(day.month), str(day.day)) for year in years]
    return {form for y, m, d in parts for form in (f"{y}{m}{d}", f"{d}{m}{y}", f"{m}{d}{y}")}

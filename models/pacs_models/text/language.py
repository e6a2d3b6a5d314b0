"""Which of the languages that the lexicons know a report is written in."""

import functools
import re
from typing import Literal

from pacs_models.errors import UnfitInput
from pacs_models.text.lexicon import phrases
from pacs_models.text.phrases import HAN, REMEMBERED, plain, read_lexicon, spellings

Language = Literal["en", "zh", "other"]

_ENGLISH_SHARE = 0.25  # More of an English report's words than this are known ones.
_WORD = re.compile(rf"[^\W\d_{HAN}]{{2,}}")


@functools.cache
def _vocabularies() -> tuple[set[str], set[str]]:
    words, sections = read_lexicon("language"), read_lexicon("sections")
    foreign = set(words["foreign"].split())
    english = set(words["english"].split()) | phrases().words()
    for entry in (*sections["headings"].values(), *sections["sentences"].values()):
        english.update(word for phrase in spellings(entry) for word in phrase.split())
    return english - foreign, foreign


def english_words() -> set[str]:
    return _vocabularies()[0]


@functools.lru_cache(REMEMBERED)
def language_of(text: str) -> Language:
    text = plain(text).lower()
    words = _WORD.findall(text)
    han = len(re.findall(f"[{HAN}]", text))
    if len(re.findall("[\u3040-\u30ff\uac00-\ud7af]", text)) * 10 > han + len(words):  # kana and hangul
        return "other"
    if han > len(words):
        return "zh"
    english, foreign = _vocabularies()
    ours, theirs = sum(map(english.__contains__, words)), sum(map(foreign.__contains__, words))
    # Romance reports share many terms with English ones, so a few of their small words outweigh those.
    return "en" if ours > _ENGLISH_SHARE * len(words) and ours > 4 * theirs else "other"


def require_known_language(text: str) -> None:
    if language_of(text) == "other":
        raise UnfitInput("The report's language is neither English nor Chinese, so it could not be read.")

"""Sentences, as people and their systems break, wrap and mark them up."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from pacs_models.text.phrases import HAN, plain

LONGEST_SENTENCE = 1200  # characters; cutting longer ones keeps the work within a sentence bounded
_WRAP_WIDTH = 55  # a line this long may have been broken by a margin

_TAG = re.compile(r"(?i)</?(?:(?:b|i|u|em|strong|span|font)|(?P<block>br|p|div|li|ul|h\d) ?/?)>")
_BULLET = r"(?:[-*+>•·●▪◦#]+(?= )|[-•·●▪◦#](?=[^\W\d])|\(?\d{1,2}[.)、](?!\d))"
_STARTS_ITEM = re.compile(rf" *(?:{_BULLET}|\||\*\*[^\n*]{{1,40}}:|[^\W\d][\w /&-]{{0,30}}:)")
_LEAD = re.compile(rf"(?:[\s,;:.|]|[-=_]{{2,}}|{_BULLET})*+")
_BREAK = re.compile(
    r"(?=[.!?。,\n])(?:"  # This look ahead, like that of _MARKUP, only saves time.
    r"[.!?][\"')*_]{0,3}(?=[\s,]|$)|(?<=[a-z]{2})\.(?=[A-Z][a-z])|。|\n"
    r"|(?<=[a-z:)]),(?=[A-Z][a-z]))"  # a line break that an export turned into a comma
)
_ABBREVIATION = re.compile(
    r"(?i:\b(?:drs?|prof|mrs?|vs|approx|bil|bilat|lt|rt|e\.g|i\.e|a\.m|p\.m|cf|fig|ca|st|incl|ser|img))$|(?<![\w/-])[A-Z]$"
)
_UNFINISHED = re.compile(
    r"(?i)(?:[,、(&-]|\b(?:the|an?|of|in|on|at|to|by|or|and|with|without|within|for|from|is|are|no|not|left|right|dr\.?))$"
)
_INVISIBLE = re.compile("[\x00-\x08\x0e-\x1b\x7f\xad\u200b-\u200f\u202a-\u202e\u2060\ufeff\ufffd]")
_MARKUP = re.compile(
    r"(?=[*_`=~-])(?:\*{2,}|_{2,}|`|[=~-]{3,}|(?<!\w)[*_](?=\w)|(?<=[^\W\d]{2}|[^\W\d][.:])[*_](?!\w))"
)
_WRAPPED_HAN = re.compile(rf" (?<=[{HAN}，、；：] )(?=[{HAN}])")


class Sentence(NamedTuple):
    text: str  # cleaned
    start: int  # in the text as it was given
    end: int


def layout(text: str) -> str:
    """The text as the rules of layout read it: plain characters and no tags, at the same offsets."""
    return _TAG.sub(lambda tag: ("\n" if tag["block"] else "").rjust(len(tag[0])), plain(text))


def clean(text: str) -> str:
    """Without markup, line breaks and stray characters. The words stay as they were written."""
    text = _MARKUP.sub("", _INVISIBLE.sub("", _TAG.sub(" ", text)))
    return _WRAPPED_HAN.sub("", " ".join(text.replace("|", " ").split())).strip(" ,，")


def _runs_on(before: str, after: str) -> bool:
    """Whether the line break between these falls inside a sentence."""
    line = before.rpartition("\n")[2].strip()
    following = after.partition("\n")[0].strip()
    if not line or not following or _STARTS_ITEM.match(following):
        return False
    if _UNFINISHED.search(line[-12:]) and not line.lower().endswith(": no"):
        return True
    if line.rstrip("*_").endswith(":"):
        return True
    if re.match(f"[{HAN}]", line[-1]):
        return len(line) >= _WRAP_WIDTH // 2 and "。" in after
    if following[0].islower() and before.lstrip(" \n*-")[:1].isupper():
        return True
    return len(line) >= _WRAP_WIDTH and not re.match(r"[A-Z][a-z]|A |(?i:no |there )", following) and "." in after


def _ends(page: str) -> Iterator[int]:
    start = 0
    for found in _BREAK.finditer(page):
        before = page[max(start, found.start() - 200) : found.start()]
        if found[0] == "." and _ABBREVIATION.search(before[-8:]):
            continue
        if found[0] == "\n" and _runs_on(before, page[found.end() : found.end() + 200]):
            continue
        start = found.end()
        yield start
    yield len(page)


def find_sentences(text: str) -> Iterator[Sentence]:
    page, start = layout(text), 0
    for end in _ends(page):
        while start < end:
            lead = _LEAD.match(page, start, end)
            start, cut = lead.end() if lead else start, end
            if end - start > LONGEST_SENTENCE:
                space = page.rfind(" ", start + 1, start + LONGEST_SENTENCE)
                cut = space if space > 0 else start + LONGEST_SENTENCE
            stop = start + len(page[start:cut].rstrip())
            if re.search(r"[^\W\d_]", cleaned := clean(text[start:stop])):
                yield Sentence(cleaned, start, stop)
            start = cut


def sentences(text: str) -> list[str]:
    return [sentence.text for sentence in find_sentences(text)]

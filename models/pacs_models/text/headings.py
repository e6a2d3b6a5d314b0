"""Where a report's headings are."""

import functools
import re
from collections.abc import Iterator
from typing import NamedTuple

from pacs_models.text.phrases import HAN, Phrases, Tokens, read_lexicon, spellings
from pacs_models.text.prose import layout

# What may stand between the start of a line and a heading: markup and numbering.
_OPENING = re.compile(r"(?:^|\n)[ #*_=>\[(<|•-]*(?:(?:\d{1,2}|[IVX]{1,4}|[一二三四五六])[.)、])?[ *_\[]*$")
_COLON = re.compile(r"[ *_]{0,6}(?:\([^()\n]{0,40}\)[ *_]{0,4})?:[*_]{0,3}")
_ALONE = re.compile(r"[ *_#=\])>.-]*+(?:\n|$)")
_CLOSED = re.compile(r"\*\*|__|\]| ?\|| ?-+ |\.? {2}|\. ")
# "ADDENDUM #2 (3 May, Dr X):" and "Addendum by X on 3 May at 10:30:"
_ADDENDUM_DETAIL = re.compile(r"(?i) ?(?:[#(\d]|by |on |dated )(?:[^\n:]|:(?=\d)){0,70}(?::|(?=\n))")
_PARTED = re.compile(r"[\n.。*#]|  ")  # No heading runs over the end of a line or a sentence.


class Name(NamedTuple):
    """Words that may be a heading."""

    word: str
    start: int
    end: int


class Heading(NamedTuple):
    section: str
    start: int
    end: int  # where its text begins
    inline: bool = False  # in the middle of a sentence


@functools.cache
def _names() -> Phrases[str]:
    headings = read_lexicon("sections")["headings"]
    return Phrases(((name, key) for key, entry in headings.items() for name in spellings(entry)), plurals=False)


def _as_heading(page: str, name: Name, section: str) -> Heading | None:
    window = max(0, name.start - 40)
    before = page[window : name.start]
    opening = _OPENING.search(before if window == 0 else "x" + before[1:])
    previous = before.rstrip(" *_#[(")
    chinese = re.match(f"[{HAN}]", name.word) is not None
    after_stop = opening is not None or previous.endswith((*".,;:!?。|", "\n"))
    start = window + (opening.start() + opening[0].startswith("\n") if opening else len(previous))
    ordinary = name.word in read_lexicon("sections")["ordinary"].split()
    colon = _COLON.match(page, name.end)
    if section == "addendum" and opening and not colon:
        colon = _ADDENDUM_DETAIL.match(page, name.end)
    if colon and after_stop and name.word in ("correction", "更 正"):  # The word itself says that sides are in doubt.
        return Heading(section, start, name.start)
    if colon:
        written = page[name.start : name.end]
        if after_stop or (written.isupper() and not previous[-2:].isupper()) or (chinese and before.endswith(" ")):
            return Heading(section, start, colon.end())
        if ordinary or (chinese and len(written) < 4 and section != "other"):
            return None
        return Heading(section, start, colon.end(), inline=True)
    if opening and (alone := _ALONE.match(page, name.end)):
        # The last word of a wrapped sentence is alone on its line too.
        wrapped = page[name.start].islower() and "." in alone[0]
        return None if wrapped else Heading(section, start, alone.end())
    if ordinary:
        return None
    if (opening or before.endswith(("**", "["))) and (closed := _CLOSED.match(page, name.end)):
        return Heading(section, start, closed.end())
    following = page[name.end : name.end + 4]
    if after_stop and following.startswith(" - "):
        return Heading(section, start, name.end + 2)
    shouted = page[name.start : name.end].isupper() and re.match(r"[,.]| +(?:[A-Z][a-z ]|\d)", following)
    if (after_stop and shouted) or (opening and chinese and following.startswith(" ")):
        return Heading(section, start, name.end)
    return None


def _candidates(page: str) -> Iterator[Heading]:
    tokens, names = Tokens(page), _names()

    def parted(index: int) -> object:
        start, end = tokens.span(index, index - 1)
        return _PARTED.search(page, end, start)

    reached = 0
    for first, last, phrase in names.find(tokens.words, parted):
        name = Name(phrase, *tokens.span(first, last))
        if name.start >= reached and (heading := _as_heading(page, name, names.values[phrase][0])):
            yield heading._replace(start=max(heading.start, reached))
            reached = heading.end


def find_headings(text: str) -> list[Heading]:
    found = list(_candidates(layout(text)))
    # "Incidental findings:" in an impression opens nothing when the findings have a heading of their own.
    if any(heading.section == "findings" and not heading.inline for heading in found):
        return [heading for heading in found if not (heading.inline and heading.section == "findings")]
    return found

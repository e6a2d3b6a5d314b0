"""Stretches of text to remove, and what stands in their place."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

NAME, PLACE, DATE, NUMBER, CONTACT = "[NAME]", "[PLACE]", "[DATE]", "[ID]", "[CONTACT]"
CAPPED_AGE = "90+"


class Span(NamedTuple):
    start: int
    end: int
    stand_in: str


def matches(pattern: re.Pattern[str], text: str, stand_in: str) -> Iterator[Span]:
    """Where the pattern has a group named `it`, that group; the rest is only its cue."""
    group: str | int = "it" if "it" in pattern.groupindex else 0
    return (Span(*match.span(group), stand_in) for match in pattern.finditer(text))


def merged(text: str, spans: Iterable[Span]) -> list[Span]:
    """Overlapping spans become one, as do neighbours of one kind, such as the parts of a name."""
    result: list[Span] = []
    for span in sorted(spans, key=lambda each: (each.start, -each.end)):
        if result and (span.start < result[-1].end or _neighbours(text, result[-1], span)):
            result[-1] = result[-1]._replace(end=max(result[-1].end, span.end))
        else:
            result.append(span)
    return result


def _neighbours(text: str, first: Span, second: Span) -> bool:
    return first.stand_in == second.stand_in and text[first.end : second.start] in ("", " ", "-", "^", ", ")


def replaced(text: str, spans: Iterable[Span]) -> str:
    """`spans` are merged."""
    pieces, at = [], 0
    for span in spans:
        pieces += [text[at : span.start], span.stand_in]
        at = span.end
    return "".join(pieces) + text[at:]

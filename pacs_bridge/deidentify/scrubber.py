"""The three finders together, and the part of a report that may enter a dataset."""

import functools
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from pacs_bridge.deidentify.entities import DEFAULT_MODEL, EntityFinder
from pacs_bridge.deidentify.known import find_known
from pacs_bridge.deidentify.patterns import find_patterns
from pacs_bridge.deidentify.spans import NAME, Span, merged, replaced
from pacs_bridge.deidentify.vocabulary import protected
from pacs_models.text.language import language_of
from pacs_models.text.sections import passages, split_sections

_INVISIBLE = re.compile("[\u00ad\u200b-\u200f\u2060\ufeff]")
_HEADINGS = {"en": ("FINDINGS:", "IMPRESSION:", "ADDENDUM:"), "zh": ("影像所见：", "诊断意见：", "补充报告：")}


class Scrubber:
    """Raises ScrubbingUnavailable if the model cannot be loaded: there is no weaker mode to fall back on."""

    def __init__(self, model: str | Path = DEFAULT_MODEL) -> None:
        self._entities = EntityFinder(model)

    def scrub(self, text: str, known: Iterable[str] = ()) -> str:
        return self.scrub_all([text], [known])[0]

    def scrub_all(self, texts: Sequence[str], known: Sequence[Iterable[str]]) -> list[str]:
        """Quicker than one at a time. `known` has an entry for each text."""
        texts = [unicodedata.normalize("NFC", _INVISIBLE.sub("", text)) for text in texts]
        return [replaced(text, spans) for text, spans in zip(texts, self.find(texts, known), strict=True)]

    def find(self, texts: Sequence[str], known: Sequence[Iterable[str]]) -> list[list[Span]]:
        """What `scrub_all` would remove from each text."""
        found = zip(texts, known, self._entities.find(texts), strict=True)
        return [_chosen(*each, self._entities.is_common) for each in found]


def _chosen(text: str, known: Iterable[str], entities: list[Span], is_common: Callable[[str], bool]) -> list[Span]:
    stays = protected(text)

    def unprotected(spans: Iterable[Span]) -> list[Span]:
        return [span for span in spans if not all(stays[span.start : span.end])]

    spans = unprotected([*find_patterns(text), *entities])
    # A name that was recognised once is known for the rest of the text.
    names = [text[span.start : span.end].rpartition(".")[2] for span in spans if span.stand_in == NAME]
    known = [known] if isinstance(known, str) else known
    return merged(text, spans + unprotected(find_known(text, [*known, *names], is_common)))


@functools.cache
def _default_scrubber() -> Scrubber:
    return Scrubber()


def report_for_dataset(text: str, known: Iterable[str] = (), scrubber: Scrubber | None = None) -> str:
    """Findings, impression and addenda under plain headings, scrubbed. Empty if the report has none of them."""
    sections = split_sections(text)
    # An addendum has a history and a heading block of its own.
    added = (each for each in passages(text) if each.in_addendum and each.section in ("findings", "impression"))
    parts = (sections.findings, sections.impression, "\n".join(text[each.start : each.end] for each in added))
    headings = _HEADINGS.get(language_of(text), _HEADINGS["en"])
    known = list(known)
    scrubbed = (scrubber or _default_scrubber()).scrub_all(parts, [known] * len(parts))
    return "\n\n".join(f"{heading}\n{part}" for heading, part in zip(headings, scrubbed, strict=True) if part)

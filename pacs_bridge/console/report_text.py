"""A report as it was written, cut into its sections, with the sentences that a model weighed most picked out."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field

from pacs_models.text.sections import passages

SUBHEADING = re.compile(r"^[^:：]*[:：] ?")  # A model reads "Brain: a mass" without its label.


@dataclass
class Section:
    name: str
    pieces: list[tuple[str, bool]] = field(default_factory=list)  # the text, and whether it is evidence


def marked_sections(text: str, evidence: Collection[str]) -> list[Section]:
    """The pieces, joined, are the whole text."""
    sections: list[Section] = []
    position = 0
    for passage in passages(text):
        name = "addendum" if passage.in_addendum else passage.section
        if not sections or sections[-1].name != name:
            sections.append(Section(name))
        start = max(position, passage.start)
        quoted = passage.section == "findings" and not {passage.text, SUBHEADING.sub("", passage.text)}.isdisjoint(
            evidence
        )
        sections[-1].pieces += [(text[position:start], False), (text[start : passage.end], quoted)]
        position = passage.end
    sections = sections or [Section("other")]
    sections[-1].pieces.append((text[position:], False))
    return sections

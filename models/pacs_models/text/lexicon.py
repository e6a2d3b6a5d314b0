"""The terms and cues of the lexicons, and the first stage of extraction: where a sentence mentions them."""

import functools
import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from pacs_models.tasks import Code
from pacs_models.text.phrases import HAN, SIZE, Phrases, Tokens, expand, read_lexicon, spellings

Kind = Literal["finding", "device", "anatomy"]
LOCAL_SCHEME = "99PACSBRIDGE"
_HAN = re.compile(f"[{HAN}]")


@dataclass(frozen=True)
class Term:
    """An entry of findings.yaml or anatomy.yaml."""

    name: str
    kind: Kind
    group: str = ""
    sct: int | None = None
    meaning: str = ""
    sized: bool = False  # a measurement may belong to it
    placeless: bool = False  # it has no site and no side
    anywhere: bool = False  # the word is used of other organs too
    vague: bool = False  # a more exact place beside it wins
    midline: bool = False  # it takes no side from a neighbour in a list
    also_in_neck: bool = False
    only_in_vessels: bool = False
    part_of: str = ""

    @property
    def code(self) -> Code:
        meaning = self.meaning or self.name[0].upper() + self.name[1:]
        if self.sct:
            return Code(value=str(self.sct), scheme="SCT", meaning=meaning)
        value = self.name.upper().replace(" ", "-")
        if len(value) > 16:  # the limit of a Code Value
            value = value[:12] + hashlib.sha256(value.encode()).hexdigest()[:4].upper()
        return Code(value=value, scheme=LOCAL_SCHEME, meaning=meaning[:64])


@dataclass(slots=True)  # Not frozen, which would triple the cost of making one for every word.
class Mention:
    """A phrase of the lexicons, or any other word, where it stands in a sentence."""

    word: str
    start: int
    end: int
    term: Term | None = None
    cues: frozenset[str] = frozenset()  # keys of cues.yaml; "opposite" for a phrase that denies its own term
    is_finding: bool = False
    is_anatomy: bool = False
    is_side: bool = False

    def has(self, *cues: str) -> bool:
        return not self.cues.isdisjoint(cues)

    @property
    def is_size(self) -> bool:
        return self.word == SIZE

    @property
    def is_chinese(self) -> bool:
        return _HAN.search(self.word) is not None


@functools.cache
def terms() -> dict[str, Term]:
    found = {}
    for file, kind in (("findings", "finding"), ("anatomy", "anatomy")):
        for name, entry in read_lexicon(file).items():
            facts = {key: value for key, value in entry.items() if key not in ("en", "zh", "opposite")}
            facts.setdefault("kind", kind)
            found[name] = Term(name, **facts)
    return found


def term_named(name: str) -> Term:
    """The lexicon's term, or a bare one for a name that only the question-answering extractor knows."""
    return terms().get(name) or Term(name, "finding")


def _entries() -> Iterator[tuple[str, Term | str]]:
    for name, entry in (read_lexicon("findings") | read_lexicon("anatomy")).items():
        for phrase in spellings(entry):
            yield phrase, terms()[name]
        for phrase in expand(entry["opposite"]) if "opposite" in entry else ():
            yield phrase, terms()[name]
            yield phrase, "opposite"
    for cue, entry in read_lexicon("cues").items():
        for phrase in spellings(entry):
            yield phrase, cue


@functools.cache
def phrases() -> Phrases[Term | str]:
    return Phrases(_entries())


@functools.cache
def _meaning(phrase: str) -> tuple[Term | None, frozenset[str], bool, bool, bool]:
    """The fields of its Mention, from `term` on."""
    values = phrases().values[phrase]
    term = next((value for value in values if isinstance(value, Term)), None)
    cues = frozenset(value for value in values if isinstance(value, str))
    is_anatomy = term is not None and term.kind == "anatomy"
    return term, cues, term is not None and not is_anatomy, is_anatomy, bool(cues & {"left", "right", "bilateral"})


def mentions(sentence: str) -> list[Mention]:
    """Every word of the sentence in order, with those of a known phrase joined."""
    tokens, found, reached = Tokens(sentence), [], 0
    words, span = tokens.words, tokens.span
    for first, last, phrase in phrases().find(words):
        for index in range(reached, first):
            found.append(Mention(words[index], *span(index, index)))
        start, end = span(first, last)
        known = Mention(phrase, start, end, *_meaning(phrase))
        if known.is_anatomy and found and (letter := found[-1]).word in ("l", "r"):
            found[-1] = Mention(letter.word, letter.start, letter.end, *_meaning("lt" if letter.word == "l" else "rt"))
        found.append(known)
        reached = last + 1
    return found + [Mention(words[index], *span(index, index)) for index in range(reached, len(words))]

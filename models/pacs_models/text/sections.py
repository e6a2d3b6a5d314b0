"""The sections of a report, and the part of it that a classifier may read."""

import functools
import re
from collections.abc import Iterator
from dataclasses import dataclass, fields, replace

from pacs_models.text.headings import Heading, find_headings
from pacs_models.text.lexicon import mentions
from pacs_models.text.phrases import HAN, REMEMBERED, SIZE, Phrases, Tokens, plain, read_lexicon, spellings
from pacs_models.text.prose import Sentence, clean, find_sentences, sentences

__all__ = ["Passage", "Sections", "classifier_passages", "classifier_text", "passages", "sentences", "split_sections"]

_CLAUSE = re.compile(r"[,;(，；（]| [-–—] ")
_NAME_OR_TIME = re.compile(r"\b[A-Z][a-z]+,? [A-Z][a-z]|\d:\d\d|\d/\d{1,2}/\d\d|\d-\d\d-\d\d")
_INITIALLED = re.compile(r"(?:[A-Z][a-z]+,? )?(?:[A-Z]\. ?){1,2}(?:[A-Z][A-Za-z'-]+)?\.?")


@dataclass(frozen=True)
class Sections:
    """Each is made of whole stretches of the report, as they were written."""

    history: str = ""
    technique: str = ""
    findings: str = ""
    impression: str = ""
    addendum: str = ""
    signature: str = ""


@dataclass(frozen=True)
class Passage:
    """A sentence with its section. `report[start:end]` is the sentence as it was written."""

    text: str
    start: int
    end: int
    section: str  # a field of Sections other than addendum; or "other", such as the patient's details
    in_addendum: bool = False
    block: int = 0  # how many headings precede it


@functools.cache
def _markers() -> Phrases[str]:
    entries = read_lexicon("sections")["sentences"]
    return Phrases((phrase, key) for key, entry in entries.items() for phrase in spellings(entry))


@functools.cache
def _subheading() -> re.Pattern[str]:
    lexicon = read_lexicon("sections")
    organ, aspect = ("|".join(spellings(lexicon[key])) for key in ("organs", "aspects"))
    joint = " ?(?:[&/,]|and) ?"
    return re.compile(
        rf"(?i)(?:(?:{aspect}){joint}){{0,3}}(?:{organ})(?:{joint}(?:{organ}|{aspect})){{0,3}} ?(?:[:：] ?|$)"
    )


def _marks(text: str) -> set[str]:
    """The sections that the wording points to."""
    words, markers = Tokens(text).words, _markers()
    found = {mark for _, _, phrase in markers.find(words) for mark in markers.values[phrase]}
    found |= {"findings"} if SIZE in words else set()
    return found | {"signature"} if "title" in found else found


def _is_name(text: str) -> bool:
    """A line with nothing of radiology in it that is short, or holds a time or a proper name."""
    if _INITIALLED.fullmatch(text):
        return True
    short = len(text) <= 4 if re.match(f"[{HAN}]", text) else len(text.split()) <= 4
    if _NAME_OR_TIME.search(text):
        return "findings" not in _marks(text) and not any(word.term or word.is_side for word in mentions(text))
    if not short or text.endswith((".", "。", ":", "：")):
        return False
    return not _marks(text) and not any(word.term or word.cues for word in mentions(text))


def _describes(text: str, marks: set[str]) -> bool:
    if marks & {"findings", "history", "laboratory", "technique"}:
        return "findings" in marks and not marks & {"history", "laboratory"}
    return any(word.is_finding for word in mentions(text))


def _resumes_findings(section: str, text: str, marks: set[str]) -> bool:
    if section not in ("history", "technique", "signature", "other"):
        return False
    # A history often names the tumour, so only the words of an observation end it.
    observes = _describes(text, marks) and (section != "history" or "findings" in marks)
    return observes or _subheading().match(text) is not None


def _sort(text: str, marks: set[str]) -> str:
    """The section of a sentence that is under no heading."""
    if marks & {"history", "laboratory"}:
        return "history"
    if "findings" in marks:
        return "findings"
    groups = {word.term.group for word in mentions(text) if word.term and word.is_finding}
    if "impression" in marks or groups == {"intra_axial_tumour"}:  # A bare "Glioblastoma." is a verdict.
        return "impression"
    return "technique" if "technique" in marks and not groups else "findings"


def _may_end_in_name(head: str, tail: str) -> bool:
    clause = _CLAUSE.split(head)[-1]
    is_plain = "findings" not in _marks(clause) and not any(word.term for word in mentions(clause))
    return is_plain or "title" in _marks(" ".join(tail.split()[:2]))


def _divide(report: str, passage: Passage, mark: str) -> Iterator[Passage]:
    """Keep as findings the clauses that are clear of the mark: those before a call, or those after a history."""
    written = report[passage.start : passage.end]
    marked = {mark} if mark == "signature" else {mark, "laboratory"}
    cuts = [found.start() for found in _CLAUSE.finditer(written)][:20]
    for cut in reversed(cuts) if mark == "signature" else cuts:
        head = replace(passage, text=clean(written[:cut]), end=passage.start + cut)
        tail = replace(passage, text=clean(written[cut + 1 :]), start=passage.start + cut + 1)
        free, bound = (head, tail) if mark == "signature" else (tail, head)
        marks = _marks(free.text)
        if mark == "signature" and _may_end_in_name(head.text, tail.text):
            continue
        if not marks & marked and _describes(free.text, marks) and (mark == "signature" or "findings" in marks):
            parts = (replace(free, section="findings"), replace(bound, section=mark))
            yield from sorted(parts, key=lambda part: part.start)
            return
    yield replace(passage, section=mark)


def _blocks(report: str) -> Iterator[tuple[str, bool, list[Sentence]]]:
    """Each heading's section, whether it lies in an addendum, and its sentences."""
    headings = [Heading("unlabelled", 0, 0), *find_headings(report)]
    in_addendum = on_top = has_body = False
    for heading, following in zip(headings, [*headings[1:], Heading("", len(report), 0)], strict=True):
        section = heading.section
        if section == "addendum":
            in_addendum, on_top, section = True, not has_body, "unlabelled"
        elif section == "original":
            in_addendum, section = False, "unlabelled"
        elif on_top and section in ("history", "technique", "findings"):  # Some systems put the addendum first.
            in_addendum = on_top = False
        found = [
            Sentence(text, heading.end + start, heading.end + end)
            for text, start, end in find_sentences(report[heading.end : following.start])
        ]
        if not in_addendum and not has_body and section != "other":
            has_body = section == "findings" or any(_describes(one.text, _marks(one.text)) for one in found)
        yield section, in_addendum, found


def _passages(report: str) -> Iterator[Passage]:
    blocks = list(_blocks(report))
    headed = any(section == "findings" and not in_addendum for section, in_addendum, _ in blocks)
    body = ""  # the last of findings and impression to have been opened
    for number, (section, in_addendum, found) in enumerate(blocks):
        if section in ("findings", "impression"):
            body = section
        elif section == "unlabelled" and in_addendum:
            body = ""
        # Under a heading such as "Comparison:", findings may go on with no heading of their own.
        findings_may_follow = body == "findings" or (not body and (in_addendum or not headed))
        if section == "history" and body:
            findings_may_follow = False
        for index, (text, start, end) in enumerate(found):
            marks = _marks(text)
            if index and findings_may_follow and _resumes_findings(section, text, marks):
                section = "unlabelled"
            place = section
            if section == "unlabelled":
                place = _sort(text, marks)
                if place == "findings" and not findings_may_follow:
                    place = "impression" if body else "other"
            passage = Passage(text, start, end, place, in_addendum, number)
            if place in ("findings", "impression") and _is_name(text):
                yield replace(passage, section="signature" if index or body else "other")
            elif "signature" in marks and place == "findings":
                yield from _divide(report, passage, "signature")
            elif "signature" in marks and place == "impression" and not _describes(text, marks):
                yield replace(passage, section="signature")
            elif section == "unlabelled" and place == "history" and findings_may_follow and "signature" not in marks:
                yield from _divide(report, passage, "history")
            else:
                yield passage


@functools.lru_cache(REMEMBERED)
def passages(text: str) -> tuple[Passage, ...]:
    """Every sentence of the report in order, with its section."""
    return tuple(_passages(text))


def split_sections(text: str) -> Sections:
    stretches: dict[str, list[list[int]]] = {field.name: [] for field in fields(Sections)}
    last = None
    for passage in passages(text):
        name = "addendum" if passage.in_addendum and passage.section != "signature" else passage.section
        if name in stretches:
            if last == (name, passage.block):
                stretches[name][-1][1] = passage.end
            else:
                stretches[name].append([passage.start, passage.end])
        last = (name, passage.block)
    return Sections(**{name: "\n".join(text[start:end] for start, end in spans) for name, spans in stretches.items()})


def classifier_passages(text: str) -> list[Passage]:
    """The sentences of the findings, then what an addendum adds to them. Only these may be quoted as evidence."""
    chosen, seen = [], set()
    for passage in sorted(passages(text), key=lambda passage: passage.in_addendum):
        if passage.section != "findings":
            continue
        if label := _subheading().match(passage.text):
            rest = passage.text[label.end() :]
            if not rest:
                continue
            if len(rest.split()) > 3:  # "Ventricles: normal" needs its label.
                passage = replace(passage, text=rest)
        if not (passage.in_addendum and plain(passage.text) in seen):
            chosen.append(passage)
        seen.add(plain(passage.text))
    return chosen


def classifier_text(text: str) -> str:
    """The cleaned findings, a sentence to a line. `sentences` gives the same sentences back."""
    lines = [passage.text for passage in classifier_passages(text)]
    # A blank line keeps a sentence with no full stop from being read as wrapped.
    return "".join(line + ("\n" if line.endswith((".", "。")) else "\n\n") for line in lines).rstrip()

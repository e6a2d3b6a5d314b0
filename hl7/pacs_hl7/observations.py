"""From OBX and NTE segments to the text of a report."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import get_args

from pacs_hl7.embedded import embedded_text, is_document
from pacs_hl7.exams import names_study
from pacs_hl7.messages import RESULT_SCHEME
from pacs_hl7.profile import Profile, Section
from pacs_hl7.segments import Group, Segment

# Epic-style suffixes, LOINC's section codes, and plain names.
_CODES: dict[Section, str] = {
    "history": "11329-0 55752-0 18785-6 HISTORY INDICATION",
    "technique": "55111-9 TECHNIQUE",
    "findings": "18782-3 59776-5 FINDINGS",
    "impression": "IMP 19005-8 55110-1 IMPRESSION CONCLUSION",
    "note": "TCM",
    "addendum": "ADT ADN 55107-7 ADDENDUM",
}
_SECTIONS = {code: section for section, codes in _CODES.items() for code in codes.split()}
_OWN_HEADING = {
    "history": r"(?:clinical )?(?:history|information)|indications?|病史|临床诊断",
    "technique": r"technique|检查方法",
    "findings": r"findings?|影像所见|检查所见|影像表现",
    "impression": r"impressions?|conclusions?|诊断意见|印象",
    "note": r"note",
    "addendum": r"addend(?:um|a)[^:\n]{0,40}|补充报告",
}
_HEADINGS = {
    section: re.compile(rf"^[ \t*=_#-]{{0,40}}(?:{words})[ *=_#-]{{0,40}}(?:[:：]|$)", re.IGNORECASE | re.MULTILINE)
    for section, words in _OWN_HEADING.items()
}
_TEXT_TYPES = {"TX", "FT", "ST", ""}
_CODED_TYPES = {"CE", "CWE", "CNE", "CF"}
_UID = re.compile(r"[0-2](?:\.\d+){3,}(?:\^.*)?")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f]")


@dataclass(slots=True)
class Observation:
    """One OBX."""

    text: str
    section: Section
    status: str  # OBX-11, in capitals
    attachment: bool  # a document or a link that holds no text for us
    ours: bool


def read_observations(group: Group, profile: Profile) -> list[Observation]:
    found: list[Observation] = []
    sections: dict[str, Section] = {}
    in_document = None
    for obx in group.named("OBX"):
        kind, code = obx.raw(2).upper(), obx.raw(3)
        section = sections.get(code) or sections.setdefault(code, _section(obx, profile))
        if kind in _TEXT_TYPES:
            _mend_stray_separators(obx)
        text = _value(obx, kind)
        if section == "ignore" or names_study(obx) or (text and kind != "NM" and _UID.fullmatch(text)):
            continue
        # A document may be cut over many OBX, and only the first of them shows what it is.
        if text is None or is_document(text) or (in_document == code and not _is_prose(text)):
            text, in_document = None, code
        status = obx.raw(11).partition(obx.encoding.component)[0].strip().upper()
        if status == "O":  # A detail of the order, not a result.
            section, status = "history", ""
        found.append(Observation(text or "", section, status, text is None, RESULT_SCHEME in code))
    return found


def _is_prose(text: str) -> bool:
    return not re.search(r"^[A-Za-z0-9+/=]*$|\\[a-z]+|[{}]|</?\w+", text.strip())


def _section(obx: Segment, profile: Profile) -> Section:
    identifier, name = [*obx.raw(3).split(obx.encoding.component), ""][:2]
    keys = [key.upper() for key in (*reversed(obx.parts(identifier)), obx.plain(name))]
    return next((table[key] for table in (profile.sections, _SECTIONS) for key in keys if key in table), "body")


def _mend_stray_separators(obx: Segment) -> None:
    """An unescaped | in the text pushes the status past OBX-11. The pieces before it belong to OBX-5."""
    if obx.raw(11) or not obx.raw(6):
        return
    if shift := next((at - 11 for at in range(12, len(obx.fields)) if obx.fields[at].replace(" ", "").isalpha()), 0):
        obx.fields[5 : 6 + shift] = [obx.encoding.field.join(obx.fields[5 : 6 + shift])]


def _value(obx: Segment, kind: str) -> str | None:
    if kind in _TEXT_TYPES:
        return obx.encoding.text(obx.raw(5))
    if kind == "ED":
        return embedded_text(obx)
    if kind == "RP":
        return None
    value = (kind in _CODED_TYPES and obx.get(5, 2)) or obx.encoding.text(obx.raw(5))
    if not value or _UID.fullmatch(value) or is_document(value):
        return value
    return f"{obx.get(3, 2) or obx.get(3)}: {value} {obx.get(6)}".strip(": ")


def read_notes(group: Group) -> list[str]:
    """The notes on the order and its observations; not those on the patient."""
    notes = (nte.encoding.text(nte.raw(3)) for nte in group.named("NTE"))
    return [note for note in notes if not is_document(note)]


def has_addendum(text: str) -> bool:
    return ("ddend" in text or "DDEND" in text or "补充报告" in text) and any(
        not re.match(r"\s*(?:none|n/a|无)?[.。]?\s*\Z", text[heading.end() :], re.IGNORECASE)
        for heading in _HEADINGS["addendum"].finditer(text)
    )


def assemble(lines: Iterable[tuple[Section, str]]) -> str:
    """Sections in reading order, so that the body, which has no heading, never falls under another's."""
    parts: dict[Section, list[str]] = {section: [] for section in get_args(Section)}
    for section, line in lines:
        parts[section].append(line)
    blocks: list[str] = []
    for section, part in parts.items():
        if not (text := "\n".join(part).replace("\r\n", "\n").replace("\r", "\n").strip()):
            continue
        if heading := _HEADINGS.get(section):
            announced = blocks and heading.fullmatch(blocks[-1].rpartition("\n")[2].strip())
            if not announced and not heading.match(text):
                text = f"{section.upper()}:\n{text}"
        blocks.append(text)
    return _CONTROL.sub(" ", "\n\n".join(blocks))

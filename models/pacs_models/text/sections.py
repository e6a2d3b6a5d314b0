"""The sections of a report, and the part of it that a classifier may read."""

import re
from dataclasses import dataclass

_NAMES = {
    "history": "clinical history|history|indication|临床诊断|病史",
    "technique": "technique|exam|comparison|检查方法",
    "findings": "findings|影像所见|检查所见|影像表现",
    "impression": "impression|conclusion|诊断意见|印象",
    "addendum": "addendum|补充报告",
    "signature": "electronically signed by|signed by|报告医师|审核医师",
}
_HEADING = re.compile("(?i)(?:" + "|".join(f"(?P<{k}>{v})" for k, v in _NAMES.items()) + r")\**[:：\n]\**")


@dataclass(frozen=True)
class Sections:
    history: str = ""
    technique: str = ""
    findings: str = ""
    impression: str = ""
    addendum: str = ""
    signature: str = ""


def split_sections(text: str) -> Sections:
    parts = dict.fromkeys(_NAMES, "")
    name, start = "findings", 0
    for heading in _HEADING.finditer(text):
        parts[name] += text[start : heading.start()]
        name, start = str(heading.lastgroup), heading.end()
    parts[name] += text[start:]
    return Sections(**{name: part.strip(" *\n") for name, part in parts.items()})


def sentences(text: str) -> list[str]:
    return [part.strip() for part in re.split(r"(?<=[.!?])\s|(?<=。)|\n", text) if part.strip()]


def classifier_text(text: str) -> str:
    sections = split_sections(text)
    return "\n".join(sentences(f"{sections.findings}\n{sections.addendum}"))

"""Which of the languages that the lexicons know a report is written in."""

import re
from typing import Literal

Language = Literal["en", "zh", "other"]


def language_of(text: str) -> Language:
    if len(re.findall("[\u4e00-\u9fff]", text)) * 4 > len(re.findall("[A-Za-z]", text)):
        return "zh"
    return "en" if re.search(r"(?i)\b(the|of|is|with|and|left|right|mass|normal)\b", text) else "other"

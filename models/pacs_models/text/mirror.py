"""Left and right in a report."""

import re

from pacs_models.text.sections import split_sections

_PAIRS = [("left", "right"), ("lt", "rt"), ("l", "r"), ("左", "右")]
_OTHER = dict(_PAIRS) | {right: left for left, right in _PAIRS}
_SIDE = re.compile(
    r"(?i:(?<![a-z])(?:left|right)(?=(?:wards?|most|sided)?(?![a-z]))|(?<![a-z])[lr]t(?![a-z]))"
    r"|(?<![A-Za-z])[LR](?=(?:MCA|ICA|ACA|PCA|CCA|ECA|VA)(?![A-Za-z]))"
    # A lone letter, but not that of L5, R/O, L-spine or 2 L/min.
    r"|(?i:(?<![a-z0-9/'’])[lr](?![a-z0-9/'’]|[- ]spine))"
    # 左右 is "about" or "transverse".
    r"|左(?!右)|(?<!左)右"
)


def swap_sides(text: str) -> str:
    """The report for the mirrored image: left becomes right and right left, in the same letter case."""

    def other(found: re.Match[str]) -> str:
        word = _OTHER[found[0].lower()]
        return word.upper() if found[0].isupper() else word.title() if found[0].istitle() else word

    return _SIDE.sub(other, text)


def without_doubtful_sides(sentences: list[str], report: str) -> list[str]:
    """An addendum that names a side may be correcting one, and then no sentence with a side is safe to quote alone."""
    if not sentences or not _SIDE.search(split_sections(report).addendum):
        return sentences
    return [sentence for sentence in sentences if not _SIDE.search(sentence)]

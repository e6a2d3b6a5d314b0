"""A report as it would read for the mirrored image."""

import re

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
    """Left becomes right and right left, in the same letter case. All else stays as it is."""

    def other(found: re.Match[str]) -> str:
        word = _OTHER[found[0].lower()]
        return word.upper() if found[0].isupper() else word.title() if found[0].istitle() else word

    return _SIDE.sub(other, text)

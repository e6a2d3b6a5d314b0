"""A report as it would read for the mirrored image."""

import re

_OTHER = {"left": "right", "right": "left", "lt": "rt", "rt": "lt", "l": "r", "r": "l", "左": "右", "右": "左"}
_SIDE = re.compile(r"(?i:\b(?:left|right|lt|rt)\b)|\b[LR](?= )|[左右]")


def swap_sides(text: str) -> str:
    def other(found: re.Match[str]) -> str:
        word = _OTHER[found[0].lower()]
        return word.upper() if found[0].isupper() else word.title() if found[0].istitle() else word

    return _SIDE.sub(other, text)

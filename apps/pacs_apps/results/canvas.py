"""Text on a dark page, in one font that covers Latin, Chinese, Japanese and Korean."""

import functools
import re
import unicodedata
from importlib.metadata import distribution

from PIL import Image, ImageDraw, ImageFont

_FONT = str(distribution("noto-cjk-sans-otc").locate_file("noto_cjk_sans_otc/NotoSansCJK-Regular.ttc"))
_SIMPLIFIED_CHINESE = 2  # the face within the collection
_LEADING = 1.32
# A line may break after a space or between ideographs, but not before closing punctuation.
_WORD = re.compile(r"(?:[^\s\u2e80-\uffef]{1,24}|\S)[，。、；：）”]*\s*")


@functools.cache
def _font(size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(_FONT, size, index=_SIMPLIFIED_CHINESE, layout_engine=ImageFont.Layout.BASIC)


@functools.cache
def _drawable(character: str) -> str:
    """What the font lacks loses its accent, or else becomes a question mark: never an empty box."""
    missing = bytes(_font(16).getmask("\U0010ffff"))
    candidates = (character, unicodedata.normalize("NFKD", character)[0], "?")
    return next(candidate for candidate in candidates if bytes(_font(16).getmask(candidate)) != missing)


def width_of(text: str, size: int) -> int:
    return round(_font(size).getlength(text))


def wrap(text: str, size: int, width: int, most: int) -> list[str]:
    """At most `most` lines; an ellipsis shows where the text was cut."""
    lines, used = [""], 0
    for word in _WORD.findall("".join(map(_drawable, " ".join(text.split())))):
        if lines[-1] and used + width_of(word.rstrip(), size) > width:
            if len(lines) == most:
                while width_of(lines[-1] + "…", size) > width:
                    lines[-1] = lines[-1][:-1]
                lines[-1] = lines[-1].rstrip() + "…"
                break
            lines.append("")
            used = 0
        lines[-1] += word
        used += width_of(word, size)
    return lines


class Canvas:
    def __init__(self, width: int, height: int, colour: str) -> None:
        self.image = Image.new("RGB", (width, height), colour)
        self.draw = ImageDraw.Draw(self.image)

    def label(self, x: float, y: float, text: str, size: int, colour: str, anchor: str = "lm") -> None:
        """One line. Large type is drawn heavier, as the font has one weight."""
        weight = size / 70 if size >= 28 else 0
        self.draw.text((x, y), "".join(map(_drawable, text)), colour, _font(size), anchor, stroke_width=weight)

    def paragraph(self, x: int, y: int, width: int, text: str, size: int, colour: str, most: int = 12) -> int:
        """Returns where the next line would start."""
        pitch = round(size * _LEADING)
        for line in wrap(text, size, width, most) if text else ():
            self.label(x, y + pitch / 2, line, size, colour)
            y += pitch
        return y

    def down_to(self, y: int) -> Image.Image:
        """What has been drawn, with room for the last line's descenders."""
        return self.image.crop((0, 0, self.image.width, y + 4))

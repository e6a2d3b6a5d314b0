"""A file's elements as bytes, read into values only on demand.

pydicom takes longer to make values of a header than to read the image, and its warnings quote the values.
"""

import math
import struct
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache

from pydicom.charset import convert_encodings, decode_bytes
from pydicom.datadict import dictionary_VR, keyword_dict
from pydicom.dataelem import DataElement, RawDataElement
from pydicom.valuerep import TEXT_VR_DELIMS

# Private elements, which say something only in their maker's files.
_PRIVATE = {
    "PhilipsSliceCount": (0x20011018, "SL"),
    "SiemensBValue": (0x0019100C, "IS"),
    "SiemensImageHeader": (0x00291010, "OB"),
}
_BINARY = {"US": "H", "UL": "L", "SL": "l", "FD": "d"}


@cache
def _entry(keyword: str) -> tuple[int, str]:
    return _PRIVATE.get(keyword) or (keyword_dict[keyword], dictionary_VR(keyword))


def tags(keywords: Iterable[str]) -> list[int]:
    return [_entry(keyword)[0] for keyword in keywords]


def unread(elements: Iterable[DataElement | RawDataElement]) -> dict[int, bytes]:
    return {int(element.tag): element.value for element in elements if isinstance(element.value, bytes)}


@dataclass(frozen=True, slots=True)
class Elements:
    """A missing, empty or malformed value reads as empty."""

    values: dict[int, bytes]
    little_endian: bool

    def updated(self, values: dict[int, bytes]) -> "Elements":
        return Elements(self.values | values, self.little_endian)

    def raw(self, keyword: str) -> bytes:
        return self.values.get(_entry(keyword)[0], b"")

    def code(self, *keywords: str) -> str:
        """The first of these ASCII values that is present."""
        for keyword in keywords:
            if value := self.raw(keyword).strip(b"\0 "):
                return value.decode("latin-1")
        return ""

    def text(self, keyword: str) -> str:
        encodings = convert_encodings([term.strip() for term in self.code("SpecificCharacterSet").split("\\")])
        return decode_bytes(self.raw(keyword), encodings, TEXT_VR_DELIMS).strip("\0 ")

    def numbers(self, keyword: str) -> tuple[float, ...]:
        tag, representation = _entry(keyword)
        if not (value := self.values.get(tag)):
            return ()
        try:
            if kind := _BINARY.get(representation):
                found = tuple(one for (one,) in struct.iter_unpack("><"[self.little_endian] + kind, value))
            else:
                found = tuple(map(float, value.rstrip(b"\0").split(b"\\")))
        except (ValueError, struct.error):
            return ()
        return found if all(map(math.isfinite, found)) else ()

    def number(self, *keywords: str) -> float | None:
        """The first of these numbers that is present."""
        for keyword in keywords:
            if found := self.numbers(keyword):
                return found[0]
        return None

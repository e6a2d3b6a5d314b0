"""A file's header, through pydicom's element parser alone: building its datasets would double the time."""

import os
import struct
import zlib
from dataclasses import dataclass
from functools import lru_cache
from io import BytesIO
from typing import Any, BinaryIO

from pydicom import Dataset, uid
from pydicom.filereader import data_element_generator

from pacs_apps.series.elements import Elements, tags, unread

UNDEFINED_LENGTH = 0xFFFFFFFF
_LONGEST_DEFLATED_HEADER = 64 << 20  # bytes
_ITEM = struct.Struct("<4sL")
_SYNTAX, _SHARED_GROUPS, _FRAME_GROUPS, _PIXEL_DATA = tags(
    ["TransferSyntaxUID", "SharedFunctionalGroupsSequence", "PerFrameFunctionalGroupsSequence", "PixelData"]
)
# PS3.3 C.7.6.16: an enhanced image keeps in these what a classic one has at its top level.
_MACROS = tags(
    """
    UnassignedSharedConvertedAttributesSequence UnassignedPerFrameConvertedAttributesSequence
    PixelMeasuresSequence FrameContentSequence PlanePositionSequence PlaneOrientationSequence
    PixelValueTransformationSequence ContrastBolusUsageSequence CTImageFrameTypeSequence MRImageFrameTypeSequence
    MRTimingAndRelatedParametersSequence MREchoSequence MRModifierSequence MRDiffusionSequence
    """.split()  # noqa: SIM905
)


@dataclass(frozen=True)
class Header:
    syntax: uid.UID
    frames: list[Elements]  # each as a classic image would have it
    pixels: tuple[int, int] | None  # the offset and the stated length of Pixel Data


def open_data_set(file: BinaryIO) -> tuple[BinaryIO, uid.UID, bool, bool] | None:
    """The data set, its syntax, and whether that is implicit and little endian. None for a file that is not DICOM."""
    start = file.read(132)
    if start[128:] != b"DICM":
        if start[:2] not in (b"\x02\0", b"\x08\0"):  # Old archives omit the preamble.
            return None
        file.seek(0)
    meta = unread(data_element_generator(file, False, True, lambda tag, *_: tag >> 16 != 2))
    syntax = _syntax(meta.get(_SYNTAX, b""))
    if syntax == uid.DeflatedExplicitVRLittleEndian:
        file = BytesIO(zlib.decompressobj(-zlib.MAX_WBITS).decompress(file.read(), _LONGEST_DEFLATED_HEADER))
    # Some files state one encoding and use the other.
    first = file.read(6)
    file.seek(-len(first), os.SEEK_CUR)
    implicit = syntax == uid.ImplicitVRLittleEndian and not (first[4:].isalpha() and first[4:].isupper())
    return file, syntax, implicit, syntax != uid.ExplicitVRBigEndian


def read_header(source: BinaryIO, wanted: list[Any]) -> Header | None:
    """None for a file that is not DICOM."""
    if (opened := open_data_set(source)) is None:
        return None
    file, syntax, implicit, little_endian = opened
    pixels = None

    def at_pixels(tag: int, representation: str | None, length: int) -> bool:
        nonlocal pixels
        if int(tag) == _PIXEL_DATA:
            pixels = (file.tell(), length)
        return pixels is not None

    wanted = [*wanted, _SHARED_GROUPS, _FRAME_GROUPS]
    found = list(data_element_generator(file, implicit, little_endian, at_pixels, specific_tags=wanted))
    top = Elements(unread(found), little_endian)
    groups = {element.tag: element for element in found if int(element.tag) in (_SHARED_GROUPS, _FRAME_GROUPS)}
    return Header(syntax, _frames(top, Dataset(groups)) if groups else [top], pixels)


def fragments_end(file: BinaryIO, start: int) -> bool:
    """PS3.5 A.4: compressed pixels are a run of items, closed by a delimiter."""
    file.seek(start)
    while len(item := file.read(_ITEM.size)) == _ITEM.size:
        tag, length = _ITEM.unpack(item)
        if tag != b"\xfe\xff\x00\xe0":
            return bool(tag == b"\xfe\xff\xdd\xe0")
        file.seek(length, os.SEEK_CUR)
    return False


@lru_cache(maxsize=64)
def _syntax(value: bytes) -> uid.UID:
    return uid.UID(value.strip(b"\0 ").decode("latin-1") or uid.ImplicitVRLittleEndian)


def _frames(top: Elements, groups: Dataset) -> list[Elements]:
    for shared in groups.get("SharedFunctionalGroupsSequence", ()):
        top = top.updated(_macro_values(shared))
    return [top.updated(_macro_values(own)) for own in groups.get("PerFrameFunctionalGroupsSequence", ())] or [top]


def _macro_values(groups: Dataset) -> dict[int, bytes]:
    present = set(map(int, groups.keys()))
    values: dict[int, bytes] = {}
    for tag in _MACROS:
        if tag in present and (items := groups[tag].value):
            values |= unread(items[0].values())
    return values

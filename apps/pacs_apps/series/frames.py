"""A DICOM file as the slices that it holds, from its header alone."""

import math
import os
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from threading import Lock
from typing import BinaryIO

import numpy as np
from cachetools import LRUCache, cached
from pydicom import uid

from pacs_apps.series.acquisition import SHARED_TAGS, Acquisition, acquisition_of, seconds_of
from pacs_apps.series.elements import Elements, tags
from pacs_apps.series.header import UNDEFINED_LENGTH, fragments_end, read_header

CACHED_FRAMES = 50_000  # about 1 kB each

_WANTED = [
    *SHARED_TAGS,
    *tags(["SOPInstanceUID", "InstanceNumber", "ImagePositionPatient", "RescaleSlope", "RescaleIntercept"]),
    *tags(["AcquisitionNumber", "AcquisitionTime", "AcquisitionDateTime", "TemporalPositionIdentifier"]),
    *tags(["SiemensImageHeader"]),
]
SCANNER_IMAGES = frozenset(
    {
        uid.CTImageStorage,
        uid.EnhancedCTImageStorage,
        uid.LegacyConvertedEnhancedCTImageStorage,
        uid.MRImageStorage,
        uid.EnhancedMRImageStorage,
        uid.LegacyConvertedEnhancedMRImageStorage,
    }
)
_PLAIN = (uid.ImplicitVRLittleEndian, uid.ExplicitVRLittleEndian)
_JPEG_FAMILY = frozenset({*uid.JPEGTransferSyntaxes, *uid.JPEGLSTransferSyntaxes, *uid.JPEG2000TransferSyntaxes})


@dataclass(frozen=True, slots=True, eq=False)
class Frame:
    """One slice. An object with no pixels, such as an SR, is one frame with no position."""

    path: Path
    instance_uid: str
    acquisition: Acquisition
    index: int  # among the file's frames
    number: int | None  # Instance Number
    position: tuple[float, ...]
    slope: float
    intercept: float
    time: float | None  # seconds since midnight
    time_point: float | None
    pass_number: float | None  # Acquisition Number
    truncated: bool
    syntax: uid.UID
    file_shape: tuple[int, int, int]  # the frames, rows and columns of its file
    offset: int | None  # of the file's pixels, when they can be read without the rest
    tile: tuple[int, int] | None = None  # its first row and column, in a mosaic


def frames_in(path: str) -> tuple[Frame, ...]:
    """Empty for a file that is gone, is not DICOM or belongs to no series."""
    try:
        status = os.stat(path)  # noqa: PTH116 (a Path for each file would double the time of a repeated scan)
        return _read(path, status.st_size, status.st_mtime_ns, status.st_ino)
    except FileNotFoundError:
        return ()


@cached(LRUCache(maxsize=CACHED_FRAMES, getsizeof=lambda frames: len(frames) or 1), lock=Lock())
def _read(name: str, size: int, modified: int, inode: int) -> tuple[Frame, ...]:
    path = Path(name)
    with path.open("rb") as file:
        try:
            return tuple(_frames(path, file, size))
        except Exception as error:  # A damaged header fails in pydicom with errors of any kind.
            if isinstance(error, OSError) and error.errno:
                raise
            return ()


def _frames(path: Path, file: BinaryIO, size: int) -> Iterator[Frame]:
    header = read_header(file, _WANTED)
    if header is None or not header.frames[0].code("SeriesInstanceUID"):
        return
    headers, syntax, found = header.frames, header.syntax, header.pixels
    shared = acquisition_of(headers[0])
    frame_bytes = shared.rows * shared.columns * shared.bits // 8
    start, length = found or (0, 0)
    if not found:
        truncated = shared.sop_class in SCANNER_IMAGES
    elif syntax == uid.DeflatedExplicitVRLittleEndian:
        truncated = False  # Only inflating the whole of it would tell.
    elif length == UNDEFINED_LENGTH:
        truncated = not fragments_end(file, start)
    else:
        truncated = min(length, size - start) < frame_bytes * len(headers)
    apart = shared.bits in (8, 16, 32) and syntax in (_JPEG_FAMILY if length == UNDEFINED_LENGTH else _PLAIN)
    for index, own in enumerate(headers):
        number = own.number("InstanceNumber")
        time = seconds_of(
            own.code("AcquisitionTime") or own.code("FrameAcquisitionDateTime", "AcquisitionDateTime")[8:]
        )
        acquisition = acquisition_of(own) if index else shared
        frame = Frame(
            path=path,
            instance_uid=own.code("SOPInstanceUID"),
            acquisition=acquisition,
            index=index,
            number=None if number is None else int(number),
            position=own.numbers("ImagePositionPatient") if found else (),
            slope=own.number("RescaleSlope") or 1.0,
            intercept=own.number("RescaleIntercept") or 0.0,
            time=acquisition.series_time if time is None else time,
            time_point=own.number("TemporalPositionIndex", "TemporalPositionIdentifier"),
            pass_number=own.number("FrameAcquisitionNumber", "AcquisitionNumber"),
            truncated=truncated,
            syntax=syntax,
            file_shape=(len(headers), shared.rows, shared.columns),
            offset=start if apart else None,
        )
        yield from _tiles(frame, own) if "MOSAIC" in acquisition.image_type else [frame]


def _tiles(mosaic: Frame, header: Elements) -> list[Frame]:
    """A Siemens mosaic is a whole volume tiled into one image, whose position is that of one large first slice."""
    with warnings.catch_warnings(action="ignore"):  # The package calls itself experimental on import.
        from nibabel.nicom import csareader

    whole = mosaic.acquisition
    private = csareader.read(raw) if (raw := header.raw("SiemensImageHeader")) else None
    count, normal = (csareader.get_n_mosaic(private), csareader.get_slice_normal(private)) if private else (0, None)
    if not count or count > min(whole.rows, whole.columns) or normal is None or not mosaic.position:
        return [replace(mosaic, position=())]
    across = math.ceil(math.sqrt(count))
    tile = replace(whole, rows=whole.rows // across, columns=whole.columns // across)
    margins = np.array([whole.columns - tile.columns, whole.rows - tile.rows]) / 2 * whole.pixel_spacing[::-1]
    first = mosaic.position + margins @ np.reshape(whole.orientation, (2, 3))
    return [
        replace(
            mosaic,
            acquisition=tile,
            position=tuple(first + index * (whole.pitch or whole.thickness) * normal),
            tile=(index // across * tile.rows, index % across * tile.columns),
        )
        for index in range(count)
    ]

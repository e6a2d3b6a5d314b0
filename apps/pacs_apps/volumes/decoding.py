"""The stored values of frames, in any transfer syntax."""

import os
from collections.abc import Iterator
from functools import lru_cache
from io import BytesIO
from typing import Any

import numpy as np
import SimpleITK as sitk
from numpy.typing import NDArray
from pydicom import Dataset, FileMetaDataset, dcmread, uid
from pydicom.pixels.utils import iter_pixels

from pacs_apps.series.acquisition import Acquisition
from pacs_apps.series.frames import Frame
from pacs_apps.series.stacks import grouped
from pacs_models.errors import UnfitInput

Decoded = Iterator[tuple[Frame, NDArray[Any]]]

# pydicom's codecs hold the GIL, so they use one core, and they cannot read 12-bit JPEG. ITK's have neither limit.
_BY_ITK = {*uid.JPEGTransferSyntaxes, *uid.JPEGLSTransferSyntaxes, uid.JPEG2000Lossless, uid.JPEG2000}
_ENCAPSULATED_PIXELS = b"\xe0\x7f\x10\x00OB\0\0\xff\xff\xff\xff"


def stored_values(frames: list[Frame]) -> Decoded:
    """`frames` are of one file."""
    first = frames[0]
    try:
        if first.offset is not None and first.syntax in _BY_ITK:
            yield first, _by_itk(first)
        elif first.offset is not None and not first.syntax.is_compressed:
            yield from _uncompressed(frames)
        else:
            yield from _by_pydicom(frames)
    except MemoryError:
        raise
    except Exception as error:  # Each codec has errors of its own. Their texts may hold the path, and so a name.
        gone = isinstance(error, FileNotFoundError)
        cause = "its file is gone" if gone else "its pixels are damaged or in a form that cannot be decoded"
        raise UnfitInput(f"image {first.number} cannot be read: {cause}") from error


def _uncompressed(frames: list[Frame]) -> Decoded:
    with frames[0].path.open("rb", buffering=0) as file:
        for frame in frames:
            shared = frame.acquisition
            stored = np.empty((shared.rows, shared.columns), _stored_type(shared))
            file.seek(frame.offset or 0)
            if file.readinto(stored.data) != stored.nbytes:
                raise EOFError
            yield frame, _without_unused_bits(stored, shared)


def _by_pydicom(frames: list[Frame]) -> Decoded:
    by_index = grouped(frames, lambda frame: frame.index)
    dataset = dcmread(frames[0].path, force=True)
    decoded = iter_pixels(dataset, indices=[group[0].index for group in by_index], raw=True)
    for group, pixels in zip(by_index, decoded, strict=True):
        for frame in group:
            top, left = frame.tile or (0, 0)
            rows, columns = frame.acquisition.rows, frame.acquisition.columns
            yield frame, pixels[top : top + rows, left : left + columns].reshape(rows, columns)


def _by_itk(frame: Frame) -> NDArray[Any]:
    """ITK gets the pixels under a bare header, so that it applies no rescale or geometry by rules of its own."""
    shared = frame.acquisition
    with frame.path.open("rb") as file, os.fdopen(os.memfd_create("frame"), "wb") as bare:
        file.seek(frame.offset or 0)
        bare.write(_bare_header(frame.syntax, shared) + _ENCAPSULATED_PIXELS + file.read())
        bare.flush()
        image = sitk.ReadImage(f"/proc/self/fd/{bare.fileno()}", imageIO="GDCMImageIO")
    stored = sitk.GetArrayViewFromImage(image).astype(_stored_type(shared)).reshape(shared.rows, shared.columns)
    return _without_unused_bits(stored, shared)


@lru_cache(maxsize=16)
def _bare_header(syntax: uid.UID, shared: Acquisition) -> bytes:
    header = Dataset()
    header.file_meta = FileMetaDataset()
    header.file_meta.TransferSyntaxUID = syntax
    header.SOPClassUID, header.SOPInstanceUID = uid.SecondaryCaptureImageStorage, uid.generate_uid()
    header.Rows, header.Columns = shared.rows, shared.columns
    header.SamplesPerPixel, header.PhotometricInterpretation = 1, "MONOCHROME2"
    header.BitsAllocated, header.BitsStored, header.HighBit = shared.bits, shared.bits_stored, shared.bits_stored - 1
    header.PixelRepresentation = int(shared.signed)
    header.save_as(content := BytesIO(), enforce_file_format=True)
    return content.getvalue()


def _stored_type(shared: Acquisition) -> str:
    return f"<{'ui'[shared.signed]}{shared.bits // 8}"


def _without_unused_bits(stored: NDArray[Any], shared: Acquisition) -> NDArray[Any]:
    if (unused := shared.bits - shared.bits_stored) > 0:  # PS3.5 8.1.1: those bits may hold anything.
        stored <<= unused
        stored >>= unused
    return stored

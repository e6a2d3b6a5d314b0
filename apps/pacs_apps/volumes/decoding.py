"""The stored values of frames, in any transfer syntax."""

from collections.abc import Iterator
from itertools import compress
from typing import Any

import imagecodecs
import numpy as np
from numpy.typing import NDArray
from pydicom import dcmread, uid
from pydicom.encaps import generate_frames
from pydicom.pixels.utils import get_j2k_parameters, iter_pixels

from pacs_apps.series.acquisition import Acquisition
from pacs_apps.series.frames import Frame
from pacs_apps.series.stacks import grouped
from pacs_models.errors import UnfitInput

Pixels = NDArray[Any]
_END_OF_IMAGE = b"\xff\xd9"


def stored_values(frames: list[Frame]) -> Iterator[tuple[Frame, Pixels]]:
    """`frames` are of one file."""
    first = frames[0]
    tiles = grouped(sorted(frames, key=lambda frame: frame.index), lambda frame: frame.index)
    try:
        read = _by_pydicom if first.offset is None else _compressed if first.syntax.is_compressed else _uncompressed
        for group, pixels in zip(tiles, read(first, [group[0].index for group in tiles]), strict=True):
            for frame in group:
                top, left = frame.tile or (0, 0)
                yield frame, pixels[top : top + frame.acquisition.rows, left : left + frame.acquisition.columns]
    except Exception as error:  # Each codec has errors of its own. Their texts may hold the path, and so a name.
        gone = isinstance(error, FileNotFoundError)
        if isinstance(error, MemoryError) or (isinstance(error, OSError) and error.errno and not gone):
            raise  # The machine is at fault and not the study, so another try may succeed.
        cause = "its file is gone" if gone else "its pixels are damaged or in a form that cannot be decoded"
        raise UnfitInput(f"image {first.number} cannot be read: {cause}") from error


def _uncompressed(frame: Frame, indices: list[int]) -> Iterator[Pixels]:
    shared = frame.acquisition
    with frame.path.open("rb", buffering=0) as file:
        for index in indices:
            stored = np.empty(frame.file_shape[1:], _stored_type(shared))
            file.seek((frame.offset or 0) + index * stored.nbytes)
            if file.readinto(stored.data) != stored.nbytes:
                raise EOFError
            yield _without_unused_bits(stored, shared.bits_stored)


def _compressed(frame: Frame, indices: list[int]) -> Iterator[Pixels]:
    """By imagecodecs: pydicom's own plug-ins hold the GIL, so they would use one core."""
    wanted = set(indices)
    with frame.path.open("rb") as file:
        file.seek(frame.offset or 0)
        streams = generate_frames(file, number_of_frames=frame.file_shape[0])
        for stream in compress(streams, (index in wanted for index in range(indices[-1] + 1))):
            yield _decoded(stream, frame)


def _decoded(stream: bytes, frame: Frame) -> Pixels:
    shared, bits = frame.acquisition, frame.acquisition.bits_stored
    if _END_OF_IMAGE not in stream:  # A decoder would make up what was cut off.
        raise EOFError
    if frame.syntax in uid.JPEG2000TransferSyntaxes:
        pixels = imagecodecs.jpeg2k_decode(stream)
        if shared.signed and pixels.dtype.kind == "u":  # Some encoders store signed values as their bit patterns.
            bits = min(bits, int(get_j2k_parameters(stream).get("precision", bits)))
    elif frame.syntax in uid.JPEGLSTransferSyntaxes:
        pixels = imagecodecs.jpegls_decode(stream)
    else:
        pixels = imagecodecs.jpeg_decode(stream)
    if pixels.shape != frame.file_shape[1:]:
        raise ValueError
    return _without_unused_bits(pixels.astype(_stored_type(shared)), bits)


def _by_pydicom(frame: Frame, indices: list[int]) -> Iterator[Pixels]:
    """RLE, deflated and big endian files."""
    for pixels in iter_pixels(dcmread(frame.path, force=True), indices=indices, raw=True):
        yield pixels.reshape(frame.file_shape[1:])


def _stored_type(shared: Acquisition) -> str:
    return f"<{'ui'[shared.signed]}{shared.bits // 8}"


def _without_unused_bits(stored: Pixels, bits: int) -> Pixels:
    if (unused := 8 * stored.itemsize - bits) > 0:  # PS3.5 8.1.1: those bits may hold anything.
        stored <<= unused
        stored >>= unused
    return stored

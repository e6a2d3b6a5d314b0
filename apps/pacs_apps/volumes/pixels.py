"""The voxels of a stack, written straight into an image's own memory."""

import ctypes
import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import SimpleITK as sitk
from numpy.typing import NDArray
from pydicom.pixels.utils import iter_pixels

from pacs_apps.series.frames import Frame
from pacs_apps.series.stacks import Stack, grouped
from pacs_models.errors import UnfitInput

MOST_THREADS = 4
_INT16 = np.iinfo(np.int16)


def blank_image(shape: tuple[int, int, int], pixel_type: int) -> tuple[sitk.Image, NDArray[Any]]:
    """An image and a writable view of it, indexed [slice, row, column] and valid while the image lives.

    SimpleITK copies any array that it is given, which would double the memory that a long CT needs.
    """
    image = sitk.Image(list(shape[::-1]), pixel_type)
    view = sitk.GetArrayViewFromImage(image)
    memory = (ctypes.c_char * view.nbytes).from_address(view.ctypes.data)
    return image, np.frombuffer(memory, view.dtype).reshape(shape)


def read_voxels(stack: Stack) -> sitk.Image:
    """16-bit integers where the rescaled values are whole and fit, otherwise 32-bit floats."""
    if all(frame.slope == 1 and frame.intercept.is_integer() for frame in stack.frames):
        try:
            return _read(stack, sitk.sitkInt16)
        except OverflowError:
            pass
    return _read(stack, sitk.sitkFloat32)


def _read(stack: Stack, pixel_type: int) -> sitk.Image:
    shared = stack.acquisition
    image, voxels = blank_image((len(stack.frames), shared.rows, shared.columns), pixel_type)
    slices = dict(zip(stack.frames, voxels, strict=True))

    def fill(frames: list[Frame]) -> None:
        for in_file in grouped(frames, lambda frame: frame.path):
            for frame, stored in _stored(in_file):
                _rescale(frame, stored, slices[frame])

    threads = min(len(os.sched_getaffinity(0)), MOST_THREADS)
    share = -(-len(stack.frames) // threads)
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(fill, [list(stack.frames[at : at + share]) for at in range(0, len(stack.frames), share)]))
    return image


def _stored(frames: list[Frame]) -> Iterator[tuple[Frame, NDArray[Any]]]:
    """The stored values of frames of one file."""
    first = frames[0]
    try:
        if first.offset is not None:
            yield from _plain(frames)
            return
        by_index = grouped(frames, lambda frame: frame.index)
        decoded = iter_pixels(first.path, indices=[group[0].index for group in by_index], raw=True)
        for group, pixels in zip(by_index, decoded, strict=True):
            for frame in group:
                top, left = frame.tile or (0, 0)
                rows, columns = frame.acquisition.rows, frame.acquisition.columns
                yield frame, pixels[top : top + rows, left : left + columns].reshape(rows, columns)
    except MemoryError:
        raise
    except Exception as error:  # Each codec has errors of its own. Their texts may hold the path, and so a name.
        gone = isinstance(error, FileNotFoundError)
        cause = "its file is gone" if gone else "its pixels are damaged or in a form that cannot be decoded"
        raise UnfitInput(f"image {first.number} cannot be read: {cause}") from error


def _plain(frames: list[Frame]) -> Iterator[tuple[Frame, NDArray[Any]]]:
    with frames[0].path.open("rb", buffering=0) as file:
        for frame in frames:
            shared = frame.acquisition
            stored = np.empty((shared.rows, shared.columns), f"<{'ui'[shared.signed]}{shared.bits // 8}")
            file.seek(frame.offset or 0)
            if file.readinto(stored.data) != stored.nbytes:
                raise EOFError
            if (unused := shared.bits - shared.bits_stored) > 0:  # PS3.5 8.1.1: those bits may hold anything.
                stored <<= unused
                stored >>= unused
            yield frame, stored


def _rescale(frame: Frame, stored: NDArray[Any], out: NDArray[Any]) -> None:
    if out.dtype.kind == "f":
        np.multiply(stored, frame.slope, out=out, casting="unsafe")
        out += frame.intercept
        return
    intercept = int(frame.intercept)
    if int(stored.min()) + intercept < _INT16.min or int(stored.max()) + intercept > _INT16.max:
        raise OverflowError
    # Sums wrap around at 16 bits, so they are right whenever the result fits.
    np.add(stored, np.int64(intercept).astype(np.int16), out=out, dtype=np.int16, casting="unsafe")

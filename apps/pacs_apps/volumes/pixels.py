"""The voxels of a stack, written straight into an image's own memory."""

import ctypes
import os
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import SimpleITK as sitk
from numpy.typing import NDArray

from pacs_apps.series.frames import Frame
from pacs_apps.series.stacks import Stack, grouped
from pacs_apps.volumes.decoding import stored_values

MOST_THREADS = 8
_UNREAD = -1000  # air, in HU
_INT16 = np.iinfo(np.int16)


def blank_image(shape: tuple[int, int, int], pixel_type: int) -> tuple[sitk.Image, NDArray[Any]]:
    """An image and a writable view of it, indexed [slice, row, column] and valid while the image lives.

    SimpleITK copies any array that it is given, which would double the memory that a long CT needs.
    """
    image = sitk.Image(list(shape[::-1]), pixel_type)
    view = sitk.GetArrayViewFromImage(image)
    memory = (ctypes.c_char * view.nbytes).from_address(view.ctypes.data)
    return image, np.frombuffer(memoryview(memory), view.dtype).reshape(shape)


def read_voxels(stack: Stack, unread: Collection[Frame] = ()) -> sitk.Image:
    """16-bit integers where the rescaled values are whole and fit, otherwise 32-bit floats. `unread` slices are air."""
    if all(frame.slope == 1 and frame.intercept.is_integer() for frame in stack.frames):
        try:
            return _read(stack, unread, sitk.sitkInt16)
        except OverflowError:
            pass
    return _read(stack, unread, sitk.sitkFloat32)


def _read(stack: Stack, unread: Collection[Frame], pixel_type: int) -> sitk.Image:
    shared = stack.acquisition
    image, voxels = blank_image((len(stack.frames), shared.rows, shared.columns), pixel_type)
    slices = dict(zip(stack.frames, voxels, strict=True))
    for frame in unread:
        slices.pop(frame).fill(_UNREAD)

    def fill(frames: list[Frame]) -> None:
        for in_file in grouped(frames, lambda frame: frame.path):
            for frame, stored in stored_values(in_file):
                _rescale(frame, stored, slices[frame])

    threads = min(len(os.sched_getaffinity(0)), MOST_THREADS)
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(fill, [list(slices)[first::threads] for first in range(threads)]))
    return image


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

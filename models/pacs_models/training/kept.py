"""Encoded examples between epochs. Decoding a volume takes a hundred times as long as a GPU takes to learn from it."""

import os
import shutil
import tempfile
import threading
import weakref
from typing import NamedTuple

import torch
from torch import Tensor

from pacs_models.networks.base import Tensors

IN_MEMORY = 512 * 2**20  # bytes


class _Place(NamedTuple):
    offset: int
    shape: torch.Size
    dtype: torch.dtype


class Kept:
    """The first stay in memory. The rest go to a temporary file, which the system caches as far as it has room.

    The file has no name, so not even a kill leaves it behind. It takes at most half of the disk's free space.
    """

    def __init__(self) -> None:
        self.in_memory: dict[int, Tensors] = {}
        self.on_disk: dict[int, dict[str, _Place]] = {}
        self._memory_bytes = self._disk_bytes = 0
        self._lock = threading.Lock()
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def get(self, index: int) -> Tensors | None:
        if places := self.on_disk.get(index):
            return {name: self._read(place) for name, place in places.items()}
        return self.in_memory.get(index)

    def put(self, index: int, encoded: Tensors) -> None:
        size = sum(tensor.nbytes for tensor in encoded.values())
        with self._lock:
            if self._memory_bytes + size <= IN_MEMORY:
                self._memory_bytes += size
                self.in_memory[index] = encoded
                return
            if self._disk_bytes + 2 * size > shutil.disk_usage(tempfile.gettempdir()).free:
                return
            offset, self._disk_bytes = self._disk_bytes, self._disk_bytes + size
        places = {}
        for name, tensor in encoded.items():
            if os.pwrite(self._file.fileno(), _bytes_of(tensor), offset) < tensor.nbytes:
                return
            places[name] = _Place(offset, tensor.shape, tensor.dtype)
            offset += tensor.nbytes
        self.on_disk[index] = places

    def _read(self, place: _Place) -> Tensor:
        # Pinned blocks are reused, so they cost no page faults either.
        tensor = torch.empty(place.shape, dtype=place.dtype, pin_memory=torch.cuda.is_available())
        os.preadv(self._file.fileno(), [_bytes_of(tensor)], place.offset)
        return tensor


def _bytes_of(tensor: Tensor) -> memoryview:
    return tensor.contiguous().view(-1).view(torch.uint8).numpy().data

"""Batches that follow from the seed and the step alone, so that a resumed run sees what the first would have."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch.utils.data import DataLoader, Dataset

from pacs_models.errors import InputError, UnfitInput
from pacs_models.networks.base import Example, Network, Tensors

KEPT_BYTES = 512 * 2**20  # of encoded examples; the rest stream from disk in every epoch

Key = tuple[int, int | None]  # an example's index, and the epoch if it is to be augmented


class Encoded(Dataset[Tensors]):
    def __init__(self, network: Network, examples: Sequence[Example], seed: int, workers: int) -> None:
        self.network, self.examples, self.seed, self.workers = network, examples, seed, workers
        self.kept: dict[int, Tensors] = {}
        self.room = KEPT_BYTES // max(workers, 1)

    def __len__(self) -> int:
        return len(self.examples)

    def __getitem__(self, key: Key) -> Tensors:
        index, epoch = key
        if (encoded := self.kept.get(index)) is None:
            try:
                encoded = self.network.encode_example(self.examples[index])
            except UnfitInput as error:
                raise InputError(f"Row {self.examples[index].row.number}: {error}") from error
            self.room -= sum(tensor.nbytes for tensor in encoded.values())
            if self.room >= 0:
                self.kept[index] = encoded
        if epoch is None:
            return encoded
        return self.network.augment(encoded, np.random.default_rng([self.seed, epoch, index]))

    def batches(self, keys: Iterable[list[Key]]) -> Iterator[Tensors]:
        loader = DataLoader(
            self,
            batch_sampler=keys,
            collate_fn=self.network.collate,
            num_workers=self.workers,
            pin_memory=torch.cuda.is_available(),
            generator=torch.Generator(),  # Leaves the global random state alone.
        )
        return map(self.network.to_device, loader)


@dataclass(frozen=True)
class Plan:
    """Which examples make up each step of the optimiser. Every batch is full: an epoch's last wraps round."""

    examples: int
    batch_size: int
    accumulation: int
    seed: int
    process: int = 0
    processes: int = 1

    @property
    def batch(self) -> int:
        return max(min(self.batch_size, self.examples) // self.processes, 1) * self.processes

    @property
    def steps_per_epoch(self) -> int:
        return math.ceil(self.examples / (self.batch * self.accumulation))

    def keys(self, first_step: int, end_step: int) -> Iterator[list[Key]]:
        """This process's share of each batch."""
        for epoch in range(first_step // self.steps_per_epoch, math.ceil(end_step / self.steps_per_epoch)):
            order = np.random.default_rng([self.seed, epoch]).permutation(self.examples)
            shape = (self.steps_per_epoch, self.accumulation, self.processes, self.batch // self.processes)
            for step, batches in enumerate(np.resize(order, shape), epoch * self.steps_per_epoch):
                if first_step <= step < end_step:
                    for batch in batches:
                        yield [(int(index), epoch) for index in batch[self.process]]

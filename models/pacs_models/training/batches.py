"""Batches that follow from the seed and the step alone, so that a resumed run sees what the first would have."""

import math
from collections import deque
from collections.abc import Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import torch

from pacs_models.errors import InputError, UnfitInput
from pacs_models.networks.base import Example, Network, Tensors
from pacs_models.training.kept import Kept

Key = tuple[int, int | None]  # an example's index, and the epoch if it is to be augmented


class Encoded:
    """Workers are threads. DataLoader's processes would each keep their own examples, and copy every batch twice."""

    def __init__(self, network: Network, examples: Sequence[Example], seed: int, workers: int) -> None:
        self.network, self.examples, self.seed, self.workers = network, examples, seed, workers
        self.kept = Kept()

    def __len__(self) -> int:
        return len(self.examples)

    def __getitem__(self, key: Key) -> Tensors:
        index, epoch = key
        if (encoded := self.kept.get(index)) is None:
            try:
                encoded = self.network.encode_example(self.examples[index])
            except UnfitInput as error:
                raise InputError(f"Row {self.examples[index].row.number}: {error}") from error
            self.kept.put(index, encoded)
        if epoch is None:
            return encoded
        return self.network.augment(encoded, np.random.default_rng([self.seed, epoch, index]))

    def batches(self, keys: Iterable[list[Key]]) -> Generator[Tensors, None, None]:
        network = self.network
        if not self.workers:
            yield from (network.to_device(network.collate([self[key] for key in batch])) for batch in keys)
            return
        self[0, None]  # A tokenizer sets itself up on its first call, which is not safe among threads.
        pool = ThreadPoolExecutor(self.workers, initializer=self._start_worker)
        ahead: deque[list[Future[Tensors]]] = deque()
        threads = torch.get_num_threads()
        try:
            for batch in keys:
                ahead.append([pool.submit(self._pinned, key) for key in batch])
                if (len(ahead) - 1) * len(batch) >= 2 * self.workers:
                    yield self._joined(ahead.popleft())
            while ahead:
                yield self._joined(ahead.popleft())
        finally:
            pool.shutdown(cancel_futures=True)
            torch.set_num_threads(threads)  # Threads that start later take the last value set.

    def _start_worker(self) -> None:
        torch.set_num_threads(1)
        if self.network.device.type == "cuda":
            torch.cuda.set_device(self.network.device)  # Or pinning would take memory on the first GPU.

    def _pinned(self, key: Key) -> Tensors:
        encoded = self[key]
        return {name: tensor.pin_memory() for name, tensor in encoded.items()} if torch.cuda.is_available() else encoded

    def _joined(self, batch: list[Future[Tensors]]) -> Tensors:
        return self.network.collate([self.network.to_device(future.result()) for future in batch])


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

"""What the training loop and a model folder ask of a network."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any, ClassVar, Literal

import numpy as np
import torch
from safetensors.torch import load_file, load_model, save_model
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from pacs_models.card import read_card
from pacs_models.dataset import Dataset, Row
from pacs_models.errors import InputError
from pacs_models.roles import Role
from pacs_models.sample import Sample
from pacs_models.schema import Schema
from pacs_models.tasks import Task

WEIGHTS = "weights.safetensors"

Tensors = dict[str, Tensor]  # one encoded sample, or a batch of them


@dataclass(frozen=True)
class Example:
    """A row to learn from."""

    dataset: Dataset
    row: Row
    labels: tuple[float, ...]  # one for each task; NaN is unknown
    roles: tuple[Role, ...] = ()

    def sample(self) -> Sample:
        """Reads the volumes from disk."""
        return self.dataset.sample(self.row, self.roles)


class Network(nn.Module):
    """A network owns its encoding of a sample, its loss and its validation measure."""

    source: ClassVar[Literal["report", "images"]]
    Options: ClassVar[type[Schema]] = Schema  # the recipe's `network` section
    makes: Role | Literal["mask"] | None = None  # for other models to read
    needs_mask = False
    at_once = 1  # samples that `Model.predict` encodes together, and so holds in memory

    def __init__(self, options: Any, tasks: Sequence[Task], folder: Path | None = None) -> None:
        """Given a folder, build from the files that `save` left there, download nothing, and expect weights next."""
        super().__init__()
        self.options = options
        self.tasks = tuple(tasks)
        self.roles: tuple[Role, ...] = getattr(options, "roles", ())
        self.optional_roles: tuple[Role, ...] = getattr(options, "optional_roles", ())

    @property
    def device(self) -> torch.device:
        return next(chain(self.parameters(), self.buffers())).device

    def lacks(self, row: Row) -> str | None:
        """What the row is missing to be learnt from, as in "no mask". Missing roles are already seen to."""
        return None

    def prepare(self, examples: Sequence[Example]) -> None:
        """Learn from the training rows what gradients do not teach. Runs again on resuming, so keep it seeded."""

    def encode(self, sample: Sample) -> Tensors:
        """The inputs, the same in training and in service. May raise UnfitInput."""
        raise NotImplementedError

    def encode_example(self, example: Example) -> Tensors:
        """Inputs and targets. The loop keeps them between epochs while memory allows, so nothing here is random."""
        return self.encode(example.sample()) | {"labels": torch.tensor(example.labels)}

    def augment(self, encoded: Tensors, random: np.random.Generator) -> Tensors:
        """A varied copy for training. `encoded` must stay as it is."""
        return encoded

    def collate(self, encoded: Sequence[Tensors]) -> Tensors:
        """Stacks, and pads the first axis with zeros."""
        return {
            key: pad_sequence([one[key] for one in encoded], batch_first=True)
            if first.ndim
            else torch.stack([one[key] for one in encoded])
            for key, first in encoded[0].items()
        }

    def phases(self) -> dict[str, list[nn.Parameter]]:
        """Each phase has its own optimiser, and takes its turn on every batch. A GAN has two."""
        return {"main": [parameter for parameter in self.parameters() if parameter.requires_grad]}

    def loss(self, batch: Tensors, phase: str) -> Tensor:
        """The mean over this process's share of the batch. The loop averages gradients over processes."""
        raise NotImplementedError

    def validation_outputs(self, batch: Tensors) -> Tensors:
        """A row for each sample, of the same shape in every batch."""
        size = len(next(iter(batch.values())))
        return {"loss": self.loss(batch, next(iter(self.phases()))).expand(size)}

    def validation_score(self, outputs: Tensors) -> float:
        """From the outputs of all validation rows. The checkpoint with the lowest is kept."""
        return float(outputs["loss"].mean())

    def start_from(self, folder: Path) -> None:
        """Take the tensors that another model has under the same names. Its `head` is taken only for the same tasks."""
        same_tasks = [head.task.name for head in read_card(folder).heads] == [task.name for task in self.tasks]
        own = self.state_dict()
        shared = {
            name: tensor
            for name, tensor in load_file(folder / WEIGHTS).items()
            if name in own and (same_tasks or not name.startswith("head."))
        }
        if not shared:
            raise InputError(f"{folder} has no weights that this architecture can start from.")
        if other := [name for name, tensor in shared.items() if tensor.shape != own[name].shape]:
            raise InputError(f"{folder} was trained with other roles or sizes than this recipe's: {other[0]} differs.")
        self.load_state_dict(shared, strict=False)

    def save(self, folder: Path) -> None:
        """Write WEIGHTS, and whatever else `__init__` needs offline. Never a patient's ID or text."""
        save_model(self, str(folder / WEIGHTS))

    def load(self, folder: Path) -> None:
        load_model(self, folder / WEIGHTS)

    def for_inference(self) -> None:
        """Called once on a loaded network, which will not be trained or saved again: fuse, cast or quantise here."""

    def in_float32(self) -> AbstractContextManager[object]:
        """A GPU rounds convolutions to ten bits by default, and a class should not depend on the device."""
        return (
            torch.backends.cudnn.flags(enabled=True, allow_tf32=False) if self.device.type == "cuda" else nullcontext()
        )

    def to_device(self, batch: Tensors) -> Tensors:
        device = self.device
        return {key: tensor.to(device, non_blocking=True) for key, tensor in batch.items()}

"""Networks that answer tasks."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from pacs_models.errors import UnfitInput, attempt
from pacs_models.networks.base import Example, Network, Tensors
from pacs_models.sample import Sample
from pacs_models.schema import Schema
from pacs_models.tasks import Task


class ClassifierOptions(Schema):
    class_weights: bool = True  # both classes weigh the same in the loss


def mean_auc(logits: Tensor, labels: Tensor) -> float | None:
    """Over the columns that hold both classes. A NaN label is unknown."""
    from pacs_models.evaluation.metrics import auc

    areas = [auc(y[~y.isnan()].numpy(), x[~y.isnan()].numpy()) for x, y in zip(logits.T, labels.T, strict=True)]
    known = [area for area in areas if area is not None]
    return sum(known) / len(known) if known else None


class Classifier(Network):
    """`forward(batch)` gives {"logits": [samples, tasks]}, and may add {"side": [samples]}, above zero for right,
    below for left, and zero for neither."""

    batch_size = 1  # in inference
    class_weight: Tensor  # [tasks, 2]

    def __init__(self, options: Any, tasks: Sequence[Task], folder: Path | None = None) -> None:
        super().__init__(options, tasks, folder)
        self.register_buffer("class_weight", torch.ones(len(tasks), 2), persistent=False)

    def prepare(self, examples: Sequence[Example]) -> None:
        if getattr(self.options, "class_weights", False):
            labels = torch.tensor([example.labels for example in examples])
            counts = torch.stack([(labels == 0).sum(0), (labels == 1).sum(0)], dim=1)
            self.class_weight.copy_(counts.sum(1, keepdim=True) / (2 * counts.clamp(min=1)))

    def fit(self, examples: Sequence[Example]) -> Tensor | None:
        """For a network solved without the loop: fit on training and validation rows together, and return their
        out-of-fold logits, on which it is calibrated. None leaves the work to the loop."""
        return None

    def cross_entropy(self, logits: Tensor, labels: Tensor) -> Tensor:
        """Unknown labels count as zero loss, so that the mean does not depend on how a batch is shared out."""
        weight = self.class_weight.to(logits.device)
        weight = (labels == 0) * weight[:, 0] + (labels == 1) * weight[:, 1]
        return binary_cross_entropy_with_logits(logits.float(), labels.nan_to_num(), weight)

    def loss(self, batch: Tensors, phase: str) -> Tensor:
        return self.cross_entropy(self(batch)["logits"], batch["labels"])

    def validation_outputs(self, batch: Tensors) -> Tensors:
        return {"logits": self(batch)["logits"], "labels": batch["labels"]}

    def validation_score(self, outputs: Tensors) -> float:
        return float(self.cross_entropy(outputs["logits"], outputs["labels"]))

    def encode_all(self, samples: Sequence[Sample]) -> list[Tensors | UnfitInput]:
        return [attempt(self.encode, sample) for sample in samples]

    def batches(self, encoded: Sequence[Tensors]) -> Iterable[Sequence[int]]:
        """Which go through `forward` together. Those of like size do, so that little is padding."""
        order = sorted(range(len(encoded)), key=lambda index: sum(map(torch.numel, encoded[index].values())))
        return (order[start : start + self.batch_size] for start in range(0, len(order), self.batch_size))

    @torch.no_grad()
    def infer(self, encoded: Sequence[Tensors]) -> Tensors:
        """`forward` over any number of encoded samples."""
        batches = list(self.batches(encoded))
        with self.in_float32():
            parts = [self(self.to_device(self.collate([encoded[index] for index in batch]))) for batch in batches]
        back = torch.tensor([index for batch in batches for index in batch]).argsort()
        return {key: torch.cat([part[key] for part in parts]).float().cpu()[back] for key in parts[0]}

    def sentence_weights(self, sample: Sample) -> tuple[list[str], Tensor]:
        """The sentences that it read, and how far each raises each task's logit: [sentences, tasks]."""
        return [], torch.zeros(0, len(self.tasks))

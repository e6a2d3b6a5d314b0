"""Stage 1 on a report's concepts: as targets (SMC), or through a variational encoding and CLIP (SSCM)."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from pacs_models.errors import InputError
from pacs_models.networks.base import Example, Tensors
from pacs_models.networks.classifier import mean_auc
from pacs_models.networks.paired import Contrastive, ContrastiveOptions, PairedNetwork, PairedOptions, Projection
from pacs_models.pretraining.vocabulary import Vocabulary
from pacs_models.tasks import Task

HIDDEN = 128


class ConceptOptions(PairedOptions):
    concepts: int = Field(100, ge=1)
    unmentioned: Literal["unknown", "absent"] = "unknown"


class ConceptReader(PairedNetwork):
    def __init__(self, options: Any, tasks: Sequence[Task], folder: Path | None = None) -> None:
        super().__init__(options, tasks, folder)
        self.vocabulary = Vocabulary.read(folder) if folder else Vocabulary()

    def prepare(self, examples: Sequence[Example]) -> None:
        if not self.vocabulary.terms:  # Weights that are trained further keep their meaning.
            self.vocabulary = Vocabulary.of((example.row.text or "" for example in examples), self.options.concepts)
        if not self.vocabulary.terms:
            raise InputError("No brain concept was found in the training reports.")

    def understands(self, text: str) -> bool:
        return not all(map(math.isnan, self.vocabulary.targets(text)))

    def encode_report(self, text: str) -> Tensor:
        known = torch.tensor(self.vocabulary.targets(text))
        spare = torch.full((self.options.concepts - len(known),), math.nan)
        return torch.cat([known.nan_to_num() if self.options.unmentioned == "absent" else known, spare])

    def save(self, folder: Path) -> None:
        super().save(folder)
        self.vocabulary.write(folder)


def masked_cross_entropy(logits: Tensor, targets: Tensor) -> Tensor:
    """Summed over each sample's known concepts, and averaged over samples."""
    losses = binary_cross_entropy_with_logits(logits.float(), targets.nan_to_num(), reduction="none")
    return (losses * ~targets.isnan()).sum(1).mean()


class ConceptClassifier(ConceptReader):
    Options = ConceptOptions

    def __init__(self, options: ConceptOptions, tasks: Sequence[Task], folder: Path | None = None) -> None:
        super().__init__(options, tasks, folder)
        self.concept_head = nn.Linear(self.encoder.features, options.concepts)

    def loss(self, batch: Tensors, phase: str) -> Tensor:
        return masked_cross_entropy(**self.validation_outputs(batch))

    def validation_outputs(self, batch: Tensors) -> Tensors:
        return {"logits": self.concept_head(self.encoder(batch["image"])), "targets": batch["report"]}

    def validation_score(self, outputs: Tensors) -> float:
        """One less the mean AUC, over the concepts that are both affirmed and denied."""
        area = mean_auc(outputs["logits"], outputs["targets"])
        return float(masked_cross_entropy(**outputs)) if area is None else 1 - area


class ClipConceptOptions(ConceptOptions, ContrastiveOptions):
    latent: int = Field(16, ge=1)
    divergence_weight: float = Field(0.001, ge=0)


class ClipConcepts(ConceptReader, Contrastive):
    Options = ClipConceptOptions

    def __init__(self, options: ClipConceptOptions, tasks: Sequence[Task], folder: Path | None = None) -> None:
        super().__init__(options, tasks, folder)
        self.hidden = nn.Sequential(nn.Linear(options.concepts, HIDDEN, bias=False), nn.GELU())
        self.mean, self.log_variance = nn.Linear(HIDDEN, options.latent), nn.Linear(HIDDEN, options.latent)
        # At unit variance the noise would drown the untrained encoding.
        nn.init.constant_(self.log_variance.bias, -8)
        self.report_projection = Projection(options.latent, options.projection)

    def report_vectors(self, reports: Tensor) -> Tensor:
        return self.report_projection.forward(self._posterior(reports)[0])

    def loss(self, batch: Tensors, phase: str) -> Tensor:
        mean, log_variance = self._posterior(batch["report"])
        latent = mean + torch.randn_like(mean) * (log_variance / 2).exp() if self.training else mean
        divergence = (mean**2 + log_variance.exp() - 1 - log_variance).sum(1).mean() / 2
        contrast = self.contrast(self.image_vectors(batch["image"]), self.report_projection(latent))
        return contrast + float(self.options.divergence_weight) * divergence

    def _posterior(self, reports: Tensor) -> tuple[Tensor, Tensor]:
        hidden = self.hidden((2 * reports - 1).nan_to_num())  # affirmed 1, denied -1, unknown 0
        return self.mean(hidden).float(), self.log_variance(hidden).float()

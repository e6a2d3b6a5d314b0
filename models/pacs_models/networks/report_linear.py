"""A linear model over several views of the whole findings. Nothing is trained by gradient, so it fits in seconds."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import torch
from pydantic import Field
from safetensors.torch import save_file
from torch import Tensor, nn

from pacs_models.errors import InputError
from pacs_models.networks.base import WEIGHTS, Example, Tensors
from pacs_models.networks.fast_linear import speed_up
from pacs_models.networks.report import ReportClassifier, findings_of
from pacs_models.networks.report_views import Concepts, Embeddings, Ngrams, Quantities, View
from pacs_models.sample import Sample
from pacs_models.schema import Schema
from pacs_models.tasks import Task
from pacs_models.text.sections import sentences

REMEMBERED = 50_000  # sentences whose readings are kept in training, for the next fold


class LinearOptions(Schema):
    views: tuple[Literal["ngrams", "concepts", "quantities", "embeddings"], ...] = Field(min_length=1)
    base: str = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"  # for embeddings


class ReportLinear(ReportClassifier):
    Options = LinearOptions
    batch_size = 64
    bias: Tensor

    def __init__(self, options: LinearOptions, tasks: Sequence[Task], folder: Path | None = None) -> None:
        super().__init__(options, tasks, folder)
        plain = {"ngrams": Ngrams, "concepts": Concepts, "quantities": Quantities}
        self.views: dict[str, View] = {
            name: plain[name](len(tasks)) if name in plain else self._embeddings(folder) for name in options.views
        }
        self.head = nn.ModuleDict(self.views)
        self.register_buffer("bias", torch.zeros(len(tasks)))
        self.known: dict[str, tuple[Any, ...]] = {}  # each view's reading of a sentence
        self.room = REMEMBERED

    def _embeddings(self, folder: Path | None) -> Embeddings:
        from pacs_models.networks.pretrained import text_encoder

        encoder, tokenizer = text_encoder(self.options.base, folder and folder / "encoder")
        speed_up(encoder.bfloat16().float())  # Rounded now as it will be when stored.
        return Embeddings(len(self.tasks), encoder, tokenizer)

    def _read(self, reports: Sequence[Sequence[str]]) -> list[list[tuple[Any, ...]]]:
        """A sentence is read once, however many reports hold it. The last ones read stay known, for their evidence."""
        known, wanted = self.known, dict.fromkeys(sentence for report in reports for sentence in report)
        if new := [sentence for sentence in wanted if sentence not in known]:
            read = zip(*(view.read(new) for view in self.views.values()), strict=True)
            known = known | dict(zip(new, read, strict=True))
            self.known = known if len(known) <= self.room else {sentence: known[sentence] for sentence in wanted}
        return [[known[sentence] for sentence in report] for report in reports]

    def _pool(self, readings: Sequence[tuple[Any, ...]]) -> Tensors:
        encoded = {}
        for index, (name, view) in enumerate(self.views.items()):
            encoded[f"{name} columns"], encoded[f"{name} values"] = view.pool([each[index] for each in readings])
        return encoded

    def encode_texts(self, findings: Sequence[str]) -> list[Tensors]:
        return [self._pool(readings) for readings in self._read([sentences(one) for one in findings])]

    def forward(self, batch: Tensors) -> Tensors:
        parts = [view(batch[f"{name} columns"], batch[f"{name} values"]) for name, view in self.views.items()]
        return {"logits": torch.stack(parts).sum(0) + self.bias}

    def sentence_weights(self, sample: Sample) -> tuple[list[str], Tensor]:
        parts = sentences(findings_of(sample))
        [read] = self._read([parts])
        logits = self.infer([self._pool(read[:index] + read[index + 1 :]) for index in range(len(parts) + 1)])["logits"]
        return parts, logits[-1] - logits[:-1]

    def fit(self, examples: Sequence[Example]) -> Tensor:
        from pacs_models.networks.stacking import fit_stack

        findings = [findings_of(example.sample()) for example in examples]
        starts = range(0, len(findings), self.at_once)
        encoded = [one for start in starts for one in self.encode_texts(findings[start : start + self.at_once])]
        device = self.device
        self.cpu()
        matrices = []
        for name, view in self.views.items():
            reports = [(one[f"{name} columns"], one[f"{name} values"]) for one in encoded]
            view.learn_scale(reports)
            view.weight.zero_()
            matrices.append(view.matrix(reports))
        labels = torch.tensor([example.labels for example in examples], dtype=torch.float64)
        out_of_fold = torch.full(labels.shape, math.nan)
        for task, column in enumerate(labels.T):
            known = (~column.isnan()).nonzero()[:, 0].numpy()
            patients = [examples[index].row.patient for index in known]
            seed = torch.initial_seed() % 2**32
            stack = fit_stack([matrix[known] for matrix in matrices], column.numpy()[known], patients, seed)
            for view, weights in zip(self.views.values(), stack.weights, strict=True):
                view.weight[view.scale > 0, task] = torch.from_numpy(weights).float()
            self.bias[task] = stack.bias
            out_of_fold[known, task] = torch.from_numpy(stack.out_of_fold).float()
        self.to(device)
        return out_of_fold

    def start_from(self, folder: Path) -> None:
        raise InputError("This recipe is fitted afresh each time, and cannot start from another model.")

    def save(self, folder: Path) -> None:
        state = self.state_dict()
        save_file(
            {name: state[name].bfloat16() if ".encoder." in name else state[name] for name in state}, folder / WEIGHTS
        )
        if isinstance(view := self.views.get("embeddings"), Embeddings):
            from pacs_models.networks.pretrained import save_text_encoder

            save_text_encoder(view.encoder, view.tokenizer, folder / "encoder")

    def for_inference(self) -> None:
        self.room = 0

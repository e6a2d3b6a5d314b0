"""Ways to turn sentences into features. Each reads a sentence alone, so leaving one out needs no second reading."""

import math
import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain, pairwise
from typing import Any

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor, nn

from pacs_models.networks.padding import by_padded_length, padded
from pacs_models.networks.report import WORD
from pacs_models.networks.report_quantities import QUANTITIES, quantities
from pacs_models.text.concepts import extract

RAREST = 3  # reports. A rarer term, as a name would be, leaves no trace in the model.

Features = tuple[Tensor, Tensor]  # columns and their values; a column that is absent stands at its mean


class View(nn.Module):
    """A linear model over standardised features. Column 0 is padding."""

    centre: Tensor
    scale: Tensor
    weight: Tensor

    def __init__(self, columns: int, tasks: int) -> None:
        super().__init__()
        self.register_buffer("centre", torch.zeros(1 + columns))
        self.register_buffer("scale", torch.zeros(1 + columns))
        self.register_buffer("weight", torch.zeros(1 + columns, tasks))

    def read(self, sentences: Sequence[str]) -> list[Any]:
        raise NotImplementedError

    def pool(self, readings: Sequence[Any]) -> Features:
        raise NotImplementedError

    def learn_scale(self, reports: Sequence[Features]) -> None:
        table = torch.full((len(reports), len(self.scale)), math.nan)
        for row, (columns, values) in zip(table, reports, strict=True):
            row[columns] = values
        centre = table.nanmean(0)
        spread = (table - centre).square().nanmean(0).sqrt()
        usable = (spread > 1e-6) & ((~table.isnan()).sum(0) >= RAREST)
        self.centre.copy_(torch.where(usable, centre, 0))
        self.scale.copy_(torch.where(usable, 1 / spread / usable.sum().sqrt(), 0))

    def scaled(self, columns: Tensor, values: Tensor) -> Tensor:
        return (values - self.centre[columns]) * self.scale[columns]

    def matrix(self, reports: Sequence[Features]) -> Any:
        """Scaled, and of the columns whose scale is not zero."""
        values = torch.cat([self.scaled(*report) for report in reports]).double().numpy()
        columns = torch.cat([columns for columns, _ in reports]).numpy()
        starts = np.cumsum([0, *(len(columns) for columns, _ in reports)])
        matrix = csr_array((values, columns, starts), (len(reports), len(self.scale)))[:, self.scale.numpy() > 0]
        return matrix.toarray() if matrix.nnz > math.prod(matrix.shape) / 4 else matrix

    def forward(self, columns: Tensor, values: Tensor) -> Tensor:
        return (self.scaled(columns, values)[..., None] * self.weight[columns]).sum(-2)


class Terms(View):
    """TF-IDF over hashed terms. There is no vocabulary."""

    def terms(self, sentence: str) -> Iterable[str]:
        raise NotImplementedError

    def read(self, sentences: Sequence[str]) -> list[list[int]]:
        buckets = len(self.scale) - 1
        return [[1 + zlib.crc32(term.encode()) % buckets for term in self.terms(sentence)] for sentence in sentences]

    def pool(self, readings: Sequence[list[int]]) -> Features:
        counts = Counter(chain.from_iterable(readings))
        return torch.tensor(list(counts), dtype=torch.long), 1 + torch.tensor(list(counts.values())).float().log()

    def learn_scale(self, reports: Sequence[Features]) -> None:
        counts = torch.cat([columns for columns, _ in reports]).bincount(minlength=len(self.scale))
        self.scale.copy_((1 + torch.log((1 + len(reports)) / (1 + counts))) * (counts >= RAREST))

    def scaled(self, columns: Tensor, values: Tensor) -> Tensor:
        return nn.functional.normalize(values * self.scale[columns], dim=-1)


class Ngrams(Terms):
    def __init__(self, tasks: int) -> None:
        super().__init__(2**18, tasks)

    def terms(self, sentence: str) -> Iterable[str]:
        words = WORD.findall(sentence.lower())
        return chain(words, map(" ".join, pairwise(words)))


class Concepts(Terms):
    """They carry negation, and are the same in every wording and language."""

    def __init__(self, tasks: int) -> None:
        super().__init__(2**14, tasks)

    def terms(self, sentence: str) -> Iterable[str]:
        for concept in extract(sentence):
            finding = f"no {concept.finding}" if concept.negated else concept.finding
            yield finding
            if concept.anatomy:
                yield f"{finding} in {concept.anatomy}"
            if concept.anatomy and not concept.negated:
                yield f"in {concept.anatomy}"


class Quantities(View):
    def __init__(self, tasks: int) -> None:
        super().__init__(len(QUANTITIES), tasks)

    def read(self, sentences: Sequence[str]) -> list[dict[str, float]]:
        return [quantities(sentence) for sentence in sentences]

    def pool(self, readings: Sequence[dict[str, float]]) -> Features:
        """The greatest mention counts, as that of the main lesion."""
        greatest = dict(sorted(item for reading in readings for item in reading.items()))
        columns = [1 + QUANTITIES.index(name) for name in greatest]
        return torch.tensor(columns, dtype=torch.long), torch.tensor(list(greatest.values()), dtype=torch.float32)


class Embeddings(View):
    """The mean of a frozen encoder's sentence vectors."""

    TOKENS = 128
    BATCH = 64

    def __init__(self, tasks: int, encoder: Any, tokenizer: Any) -> None:
        super().__init__(encoder.config.hidden_size, tasks)
        self.encoder, self.tokenizer = encoder.requires_grad_(False).eval(), tokenizer

    @torch.no_grad()
    def read(self, sentences: Sequence[str]) -> list[Tensor]:
        vectors: dict[int, Tensor] = {}
        tokens = self.tokenizer(list(sentences), truncation=True, max_length=self.TOKENS)["input_ids"]
        for group in by_padded_length(list(map(len, tokens)), self.BATCH):
            ids, attended = (part.to(self.scale.device) for part in padded([tokens[index] for index in group]))
            states = self.encoder(input_ids=ids, attention_mask=attended).last_hidden_state.float()
            vectors |= zip(group, nn.functional.normalize((states * attended[..., None]).sum(1)).cpu(), strict=True)
        return [vectors[index] for index in range(len(sentences))]

    def pool(self, readings: Sequence[Tensor]) -> Features:
        mean = torch.stack(list(readings)).mean(0) if readings else torch.zeros(0)
        return 1 + torch.arange(len(mean)), mean

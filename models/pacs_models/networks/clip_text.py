"""SSC: CLIP between a volume and the CLS vector of its report's impression."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import torch
from pydantic import Field
from torch import Tensor

from pacs_models.dataset import Row
from pacs_models.networks.base import Example
from pacs_models.networks.paired import Contrastive, ContrastiveOptions, Projection
from pacs_models.networks.pretrained import save_text_encoder, text_encoder
from pacs_models.tasks import Task
from pacs_models.text.sections import split_sections

REMEMBERED = 20_000  # vectors of a frozen encoder
SAMPLED = 128  # reports, for the centre and spread of those vectors


class TextOptions(ContrastiveOptions):
    base: str = "distilbert/distilbert-base-uncased"  # a name on the hub, or a folder
    max_tokens: int = Field(200, ge=8, le=512)
    section: Literal["impression", "findings"] = "impression"  # The other stands in where a report lacks it.
    frozen: bool = False  # train only the projection of the text


class ClipText(Contrastive):
    Options = TextOptions
    centre: Tensor
    spread: Tensor

    def __init__(self, options: TextOptions, tasks: Sequence[Task], folder: Path | None = None) -> None:
        super().__init__(options, tasks, folder)
        self.text, self.tokenizer = text_encoder(options.base, folder and folder / "text")
        self.text.requires_grad_(not options.frozen)
        size = self.text.config.hidden_size
        self.report_projection = Projection(size, options.projection)
        self.register_buffer("centre", torch.zeros(size))
        self.register_buffer("spread", torch.ones(size))
        self.remembered: dict[tuple[int, ...], Tensor] = {}

    def lacks(self, row: Row) -> str | None:
        return None if self._section(row.text or "") else "no impression or findings in its text"

    def prepare(self, examples: Sequence[Example]) -> None:
        """A frozen encoder gives nearly one vector for all reports of a kind; what matters is how they differ."""
        if self.options.frozen and len(examples) > 1:
            sampled = examples[:: -(-len(examples) // SAMPLED)]
            reports = self.collate([{"report": self.encode_report(each.row.text or "")} for each in sampled])["report"]
            vectors = torch.cat([self._frozen(part.to(self.device)) for part in reports.split(16)])
            self.centre.copy_(vectors.mean(0))
            self.spread.copy_(vectors.std(0).clamp(min=1e-4))

    def encode_report(self, text: str) -> Tensor:
        """Token numbers plus one, so that zero is padding with any tokenizer."""
        tokens = self.tokenizer(self._section(text), truncation=True, max_length=self.options.max_tokens)["input_ids"]
        return torch.tensor(tokens) + 1

    def report_vectors(self, reports: Tensor) -> Tensor:
        vectors = self._frozen(reports) if self.options.frozen else self._cls(reports)
        return self.report_projection.forward((vectors - self.centre) / self.spread)

    def save(self, folder: Path) -> None:
        super().save(folder)
        save_text_encoder(self.text, self.tokenizer, folder / "text")

    def _section(self, text: str) -> str:
        sections = split_sections(text)
        return str(getattr(sections, self.options.section) or sections.impression or sections.findings).strip()

    def _cls(self, reports: Tensor) -> Tensor:
        states = self.text(input_ids=(reports - 1).clamp(min=0), attention_mask=(reports > 0).long())
        return torch.as_tensor(states.last_hidden_state[:, 0])

    @torch.no_grad()
    def _frozen(self, reports: Tensor) -> Tensor:
        if len(self.remembered) > REMEMBERED:
            self.remembered.clear()
        keys = [tuple(filter(None, report)) for report in reports.tolist()]
        if new := [index for index, key in enumerate(keys) if key not in self.remembered]:
            self.text.eval()
            vectors = self._cls(reports[new, : max(len(keys[index]) for index in new)]).float().cpu().clone()
            self.remembered |= {keys[index]: vector for index, vector in zip(new, vectors, strict=True)}
        return torch.stack([self.remembered[key] for key in keys]).to(reports.device)

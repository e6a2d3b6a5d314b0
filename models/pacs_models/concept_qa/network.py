"""An extractive question-answering model that gives any number of answers to a question."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Literal

import torch
from torch import Tensor
from torch.nn import functional
from transformers import AutoModelForQuestionAnswering, AutoTokenizer

from pacs_models.concept_qa.questions import Question, Span
from pacs_models.errors import UnfitInput
from pacs_models.networks.base import Example, Network, Tensors
from pacs_models.networks.pretrained import fetch
from pacs_models.schema import Schema

DEFAULT_MODEL = "distilbert/distilbert-base-cased-distilled-squad"
CARD = "extractor.json"
_LONGEST_INPUT = 384  # tokens
_LONGEST_ANSWER = 16
_BATCH = 32
_UNTUNED_MARGIN = 3.0  # logits below the best start


class ExtractorCard(Schema):
    """Marks a folder as fine-tuned, so that the model may be trusted to give no answer."""

    format: Literal[1] = 1
    sentences: int
    validation_loss: float | None = None


@dataclass(frozen=True, kw_only=True)
class Answered(Example):
    question: Question
    answers: tuple[Span, ...]


class SpanReader(Network):
    """A token starts or ends an answer where its logit exceeds that of the first token, which stands for "none"."""

    source: ClassVar[Literal["report", "images"]] = "report"

    def __init__(self, base: str | Path = DEFAULT_MODEL) -> None:
        super().__init__(Schema(), ())
        card = Path(base) / CARD
        self.card = ExtractorCard.from_yaml(card) if card.is_file() else None
        self.model = fetch(AutoModelForQuestionAnswering, base, dtype=torch.float32)
        self.tokenizer = fetch(AutoTokenizer, base)

    def _encode(self, question: Question) -> Tensors:
        found: Any = self.tokenizer(*question, truncation=True, max_length=_LONGEST_INPUT, return_offsets_mapping=True)
        encoded = {key: torch.tensor(values) for key, values in found.items()}
        encoded["in_sentence"] = torch.tensor([part == 1 for part in found.sequence_ids()])
        words = encoded["input_ids"][encoded["in_sentence"]].tolist()
        if words.count(self.tokenizer.unk_token_id) > max(len(words) / 2, 2):
            raise UnfitInput("The question-answering model does not know the report's language.")
        return encoded

    def forward(self, batch: Tensors) -> Tensor:
        """Start and end logits above that of no answer, as (questions, tokens, 2)."""
        outputs = self.model(**{key: batch[key] for key in self.tokenizer.model_input_names if key in batch})
        logits = torch.stack([outputs.start_logits, outputs.end_logits], -1).float()
        return logits - logits[:, :1]

    def encode_example(self, example: Example) -> Tensors:
        assert isinstance(example, Answered)
        encoded = self._encode(example.question)
        starts, ends = encoded["offset_mapping"].T
        targets = torch.zeros(len(starts), 2)
        for start, end in example.answers:
            if inside := (encoded["in_sentence"] & (ends > start) & (starts < end)).nonzero().flatten().tolist():
                targets[inside[0], 0] = targets[inside[-1], 1] = 1
        return encoded | {"targets": targets}

    def loss(self, batch: Tensors, phase: str) -> Tensor:
        losses = functional.binary_cross_entropy_with_logits(self(batch), batch["targets"], reduction="none")
        return losses[batch["in_sentence"]].sum() / len(losses)

    @torch.inference_mode()
    def answer(self, questions: Sequence[Question]) -> dict[Question, list[Span]]:
        self.eval()
        answers = {}
        ordered = sorted(dict.fromkeys(questions), key=lambda question: len(question.text) + len(question.sentence))
        for first in range(0, len(ordered), _BATCH):
            asked = ordered[first : first + _BATCH]
            batch = self.collate([self._encode(question) for question in asked])
            logits = self(self.to_device(batch)).cpu().masked_fill(~batch["in_sentence"][..., None], -torch.inf)
            for question, scores, offsets in zip(asked, logits, batch["offset_mapping"], strict=True):
                answers[question] = self._spans(scores, offsets.tolist())
        return answers

    def _spans(self, scores: Tensor, offsets: list[list[int]]) -> list[Span]:
        # A model tuned on SQuAD 1 has never been shown "none", so only starts near its best one count.
        floor = 0.0 if self.card else float(scores[:, 0].max()) - _UNTUNED_MARGIN
        spans: list[Span] = []
        for start in scores[:, 0].argsort(descending=True).tolist():
            if scores[start, 0] <= floor:
                break
            ends = scores[start : start + _LONGEST_ANSWER, 1]
            # With several answers, each ends at the first end that follows it.
            nearest = (ends > 0).nonzero().flatten().tolist() if self.card else []
            end = start + (nearest[0] if nearest else int(ends.argmax()))
            span = offsets[start][0], offsets[end][1]
            if not any(span[0] < other[1] and other[0] < span[1] for other in spans):
                spans.append(span)
        return sorted(spans)

    def save(self, folder: Path) -> None:
        assert self.card
        self.model.save_pretrained(folder)
        self.tokenizer.save_pretrained(folder)
        (folder / CARD).write_text(self.card.model_dump_json(indent=2))

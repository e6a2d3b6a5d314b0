"""A BERT-like encoder with a linear head, fine-tuned whole."""

import zlib
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path

from pydantic import Field
from torch import nn
from transformers import BertConfig, BertModel

from pacs_models.networks.base import Tensors
from pacs_models.networks.classifier import ClassifierOptions
from pacs_models.networks.fast_linear import speed_up
from pacs_models.networks.padding import by_padded_length, padded
from pacs_models.networks.pretrained import first_tokens, save_text_encoder, text_encoder
from pacs_models.networks.report import WORD, ReportClassifier
from pacs_models.tasks import Task

BUCKETS = 8192
GPU_BATCH = 64


class TransformerOptions(ClassifierOptions):
    base: str | None  # a name on the hub, or a folder; null is a small BERT from random weights, on hashed words
    max_tokens: int = Field(256, ge=8, le=512)


class ReportTransformer(ReportClassifier):
    Options = TransformerOptions

    def __init__(self, options: TransformerOptions, tasks: Sequence[Task], folder: Path | None = None) -> None:
        super().__init__(options, tasks, folder)
        if options.base:
            self.encoder, self.tokenizer = text_encoder(options.base, folder and folder / "encoder")
        else:
            self.encoder, self.tokenizer = _small_bert(), None
        self.head = nn.Linear(self.encoder.config.hidden_size, len(tasks))

    def part_read(self, findings: str) -> str:
        if self.tokenizer:
            room = self.options.max_tokens - self.tokenizer.num_special_tokens_to_add()
            return first_tokens(self.tokenizer, findings, room)
        unread = next(islice(WORD.finditer(findings), self.options.max_tokens - 1, None), None)
        return findings[: unread.start()] if unread else findings

    def encode_texts(self, findings: Sequence[str]) -> list[Tensors]:
        longest = self.options.max_tokens
        if self.tokenizer and findings:
            texts = self.tokenizer(list(findings), truncation=True, max_length=longest)["input_ids"]
        else:  # Hashing needs no vocabulary, which could hold a name.
            words = (WORD.findall(one.lower())[: longest - 1] for one in findings)
            texts = [[1, *(2 + zlib.crc32(word.encode()) % (BUCKETS - 2) for word in one)] for one in words]
        return [{"tokens": tokens[0], "attended": attended[0]} for tokens, attended in (padded([one]) for one in texts)]

    def batches(self, encoded: Sequence[Tensors]) -> Iterable[Sequence[int]]:
        size = self.batch_size if self.device.type == "cpu" else GPU_BATCH
        return by_padded_length([len(one["tokens"]) for one in encoded], size)

    def forward(self, batch: Tensors) -> Tensors:
        states = self.encoder(input_ids=batch["tokens"], attention_mask=batch["attended"]).last_hidden_state
        if self.tokenizer:
            return {"logits": self.head(states[:, 0])}
        # With no pretraining the first token knows nothing of the others, and their mean learns far sooner.
        attended = batch["attended"][..., None]
        return {"logits": self.head((states * attended).sum(1) / attended.sum(1))}

    def for_inference(self) -> None:
        speed_up(self.encoder)

    def save(self, folder: Path) -> None:
        super().save(folder)
        if self.tokenizer:
            save_text_encoder(self.encoder, self.tokenizer, folder / "encoder")


def _small_bert() -> BertModel:
    config = BertConfig(
        vocab_size=BUCKETS,
        hidden_size=32,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=64,
        attention_probs_dropout_prob=0.0,
    )
    return BertModel(config, add_pooling_layer=False)

"""Fine-tuning the extractor on span labels."""

import hashlib
from pathlib import Path

import torch
from rich.console import Console

from pacs_models.concept_qa.network import CARD, DEFAULT_MODEL, ExtractorCard, SpanReader
from pacs_models.concept_qa.span_labels import read_span_labels
from pacs_models.errors import InputError
from pacs_models.recipes import TrainingSettings
from pacs_models.splits import SplitSettings, split
from pacs_models.training.checkpoint import CHECKPOINT, read_position
from pacs_models.training.loop import Loop
from pacs_models.training.processes import make_accelerator

SETTINGS = TrainingSettings(
    epochs=3, batch_size=16, optimiser="adamw", learning_rate=5e-5, schedule="linear", warmup=0.1, clip_norm=1
)


def fine_tune(
    labels: Path, out: Path, base: str | Path = DEFAULT_MODEL, settings: TrainingSettings = SETTINGS, seed: int = 0
) -> ExtractorCard:
    """Write a folder that QaExtractor loads offline. The same call goes on with an interrupted run."""
    examples = read_span_labels(labels)
    run = hashlib.sha256(
        repr(([(e.question, e.answers) for e in examples], str(base), settings, seed)).encode()
    ).hexdigest()
    position = read_position(out / CHECKPOINT)
    resuming = position is not None and position.run == run
    if out.exists() and not resuming and any(out.iterdir()):
        what = "an extractor" if (out / CARD).exists() else "other files"
        raise InputError(f"{out} already holds {what}. Choose a new folder.")
    rows = {example.row.number: example.row for example in examples}
    parts = split(rows.values(), SplitSettings(validation=0.1, test=0))
    train, validation = (
        [example for example in examples if example.row.number in numbers]
        for numbers in ({row.number for row in part} for part in (parts.train, parts.validation))
    )
    if not train:
        raise InputError(f"{labels} leaves no sentence to train on. Label more.")
    torch.manual_seed(seed)
    reader = SpanReader(base)
    accelerator = make_accelerator(settings)
    console = Console(stderr=True, quiet=not accelerator.is_main_process)
    loss = Loop(reader, settings, accelerator, seed).fit(train, validation, out / CHECKPOINT, run, console)
    reader.card = ExtractorCard(sentences=len(parts.train), validation_loss=loss)
    if accelerator.is_main_process:
        reader.save(out)
        (out / CHECKPOINT).unlink(missing_ok=True)
    return reader.card

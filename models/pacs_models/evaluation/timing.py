"""How long one patient takes."""

import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import median
from typing import TYPE_CHECKING

from pacs_models.dataset import Dataset
from pacs_models.errors import UnfitInput
from pacs_models.evaluation.results import Timing
from pacs_models.evaluation.wording import count_of
from pacs_models.text.sections import classifier_text

if TYPE_CHECKING:
    from pacs_models.model import Model

TIMED_ROWS = {"report": 50, "images": 5}


def _seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def time_model(model: "Model", dataset: Dataset) -> Timing | None:
    """On the first rows that it answers. Native images are preprocessed afresh, past the cache."""
    import torch

    card, preprocessing = model.card, []
    inference: list[float] = []
    for row in dataset.rows:
        with suppress(UnfitInput):
            sample = dataset.sample(row, model.roles)
            if all(finding.abstained for finding in model.predict([sample], evidence=False)[0]):  # It also warms up.
                continue
            # A report that was just read is remembered, so each timed call gets it with other padding.
            unread = replace(sample, text=sample.text and f"{sample.text} ")
            inference.append(_seconds(partial(model.predict, [unread], evidence=False)))
            if card.source == "report":
                preprocessing.append(_seconds(partial(classifier_text, f"{row.text}  ")))
            elif not row.on_grid:
                with tempfile.TemporaryDirectory() as empty:
                    uncached = replace(dataset, rows=(row,), cache=Path(empty))
                    preprocessing.append(_seconds(partial(uncached.on_grid, card.roles)))
        if len(inference) == TIMED_ROWS[card.source]:
            break
    if not inference:
        return None
    cpu = f"CPU, {count_of(torch.get_num_threads(), 'thread')}"
    return Timing(
        rows=len(inference),
        device=torch.cuda.get_device_name() if torch.cuda.is_available() else cpu,
        preprocessing=median(preprocessing) if preprocessing else None,
        inference=median(inference),
    )

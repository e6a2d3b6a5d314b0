"""The demo's models: really trained, on phantoms, and so marked as demo models."""

from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

from pacs_models.card import CARD


@dataclass(frozen=True)
class DemoModel:
    recipe: str
    tasks: tuple[str, ...]
    cohort: Literal["cta", "reports"]
    cases: int

    def train_into(self, folder: Path) -> None:
        """A model that is already there is kept."""
        if (folder / CARD).exists():
            return
        from pacs_models.phantoms.cohort import write_cohort
        from pacs_models.training.train import train

        with TemporaryDirectory() as scratch:
            train(self.recipe, write_cohort(Path(scratch), self.cohort, self.cases), self.tasks, folder)


REPORT_MODEL = DemoModel("report-tiny", ("idh", "grade"), "reports", 600)
LVO_MODEL = DemoModel("lvo-tiny", ("lvo",), "cta", 200)

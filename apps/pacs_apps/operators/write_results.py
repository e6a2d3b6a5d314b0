"""Writes the result for each destination."""

from typing import Any

from pacs_apps.analysis.write import write_results
from pacs_apps.operators.stage import Stage
from pacs_apps.request import Outcome


class WriteResults(Stage):
    inputs = ("study", "answers", "readings")
    outcome: Outcome | None = None

    def work(self, *inputs: Any) -> tuple[object, ...]:
        self.outcome = write_results(self.job, *inputs)
        return ()

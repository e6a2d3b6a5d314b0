"""Gives series their roles, and settles all that needs no pixels."""

from typing import Any

from pacs_apps.analysis.plan import plan
from pacs_apps.analysis.study import choose_series
from pacs_apps.operators.stage import Stage


class ChooseSeries(Stage):
    outputs = ("study", "readings")

    def work(self, *inputs: Any) -> tuple[object, ...]:
        study = choose_series(self.job)
        return study, plan(self.job, study)

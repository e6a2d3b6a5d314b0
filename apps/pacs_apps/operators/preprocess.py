"""Strips and registers the volumes."""

from typing import Any

from pacs_apps.analysis.pixels import preprocess_volumes
from pacs_apps.operators.stage import Stage


class Preprocess(Stage):
    inputs = ("volumes",)
    outputs = ("prepared",)

    def work(self, *inputs: Any) -> tuple[object, ...]:
        return (preprocess_volumes(self.job, *inputs),)

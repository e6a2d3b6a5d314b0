"""Outlines the tumour, if a segmenter was given."""

from typing import Any

from pacs_apps.analysis.segment import segment
from pacs_apps.operators.stage import Stage


class Segment(Stage):
    inputs = ("prepared",)
    outputs = ("prepared",)

    def work(self, *inputs: Any) -> tuple[object, ...]:
        return (segment(self.job, *inputs),)

"""Reads the pixels of the series that a model still needs."""

from typing import Any

from pacs_apps.analysis.pixels import build_volumes
from pacs_apps.operators.stage import Stage


class BuildVolumes(Stage):
    inputs = ("readings",)
    outputs = ("volumes",)

    def work(self, *inputs: Any) -> tuple[object, ...]:
        return (build_volumes(*inputs),)

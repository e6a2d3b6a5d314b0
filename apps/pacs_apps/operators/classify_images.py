"""Runs the image models."""

from typing import Any

from pacs_apps.analysis.classify import classify_images
from pacs_apps.operators.stage import Stage


class ClassifyImages(Stage):
    inputs = ("study", "prepared")
    outputs = ("readings",)

    def work(self, *inputs: Any) -> tuple[object, ...]:
        return (classify_images(self.job, *inputs),)

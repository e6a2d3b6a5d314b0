"""Runs the report models."""

from typing import Any

from pacs_apps.analysis.classify import classify_report
from pacs_apps.operators.stage import Stage


class ClassifyReport(Stage):
    inputs = ("study",)
    outputs = ("answers",)

    def work(self, *inputs: Any) -> tuple[object, ...]:
        return (classify_report(self.job, *inputs),)

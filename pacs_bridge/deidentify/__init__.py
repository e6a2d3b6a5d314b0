"""Removes identifiers from report text: those that are known, then patterns, then what a named-entity model finds."""

from pacs_bridge.deidentify.entities import DEFAULT_MODEL, ScrubbingUnavailable
from pacs_bridge.deidentify.header import header_identifiers, row_identifiers
from pacs_bridge.deidentify.scrubber import Scrubber, report_for_dataset

__all__ = [
    "DEFAULT_MODEL",
    "Scrubber",
    "ScrubbingUnavailable",
    "header_identifiers",
    "report_for_dataset",
    "row_identifiers",
]

"""Pairs of volumes and reports from the PACS, pseudonymised, as a dataset. `run.harvest` tells the whole story."""

from pacs_bridge.harvest.tally import Tally, progress

__all__ = ["Tally", "progress"]

"""A progress bar, where someone is watching."""

from collections.abc import Iterable
from typing import TypeVar

from rich.console import Console
from rich.progress import track

Item = TypeVar("Item")


def with_progress(items: Iterable[Item], doing: str, total: int, quiet: bool = False) -> Iterable[Item]:
    console = Console(stderr=True)
    return track(items, doing, total, console=console, transient=True, disable=quiet or not console.is_terminal)

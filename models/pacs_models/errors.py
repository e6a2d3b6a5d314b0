"""Errors, named for what happens next. Their texts are shown to people as they are."""

from collections.abc import Callable
from typing import ParamSpec, TypeVar

Given = ParamSpec("Given")
Read = TypeVar("Read")


class InputError(Exception):
    """A file, table or setting is wrong: the command stops and the user mends it."""


class UnfitInput(Exception):
    """The task applies but the input cannot be trusted: the result says "not analysed", and why."""


class NotApplicable(Exception):
    """The case is outside the task's population: nothing is sent, and the timeline says why."""


def attempt(read: Callable[Given, Read], *arguments: Given.args, **options: Given.kwargs) -> Read | UnfitInput:
    """So that one unfit input does not stop the others."""
    try:
        return read(*arguments, **options)
    except UnfitInput as error:
        return UnfitInput(str(error))  # The error's own traceback would hold all that was read so far.

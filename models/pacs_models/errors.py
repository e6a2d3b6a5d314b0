"""Errors, named for what happens next. Their texts are shown to people as they are."""


class InputError(Exception):
    """A file, table or setting is wrong: the command stops and the user mends it."""


class UnfitInput(Exception):
    """The task applies but the input cannot be trusted: the result says "not analysed", and why."""


class NotApplicable(Exception):
    """The case is outside the task's population: nothing is sent, and the timeline says why."""

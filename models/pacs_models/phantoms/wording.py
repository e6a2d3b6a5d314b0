"""Varied wording from templates."""

import re

import numpy as np


def say(rng: np.random.Generator, template: str, **values: object) -> str:
    """Chooses one of each `[this|that]`, innermost first, and fills each `{name}`."""

    def choose(match: re.Match[str]) -> str:
        options = match[1].split("|")
        return options[rng.integers(len(options))]

    while "[" in template:
        template = re.sub(r"\[([^][]*)\]", choose, template)
    text = template.format(**values)
    return text[:1].upper() + text[1:]

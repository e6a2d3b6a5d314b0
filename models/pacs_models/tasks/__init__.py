"""A task is a yes-or-no question, as data. The built-in ones are the YAML files beside this module."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from pacs_models.errors import InputError
from pacs_models.schema import Schema

BUILT_IN = Path(__file__).parent

# untreated_mass: an adult's untreated intra-axial mass. head_cta: a CT angiogram of the head. any: no gate.
Population = Literal["untreated_mass", "head_cta", "any"]


class Code(Schema):
    value: str
    scheme: str = Field(max_length=16)
    meaning: str = Field(max_length=64)


class Outcome(Schema):
    label: str  # in tables and JSON
    synonyms: tuple[str, ...] = ()  # other spellings accepted in a label column
    text: str  # in a result
    code: Code


class Task(Schema):
    name: str = Field(pattern=r"^[a-z][a-z0-9_]*$")
    title: str
    positive: Outcome
    negative: Outcome
    site: Code
    population: Population
    premise: str = ""  # what must be true for the answer to mean anything
    caveat: str = ""  # what the answer does not cover

    def outcome(self, positive: bool) -> Outcome:
        return self.positive if positive else self.negative


def load_task(name_or_path: str) -> Task:
    """A built-in task by name, or a site's own by the path of its YAML file."""
    built_in = {path.stem: path for path in BUILT_IN.glob("*.yaml")}
    path = built_in.get(name_or_path.lower(), Path(name_or_path))
    if not path.is_file():
        raise InputError(f"Unknown task '{name_or_path}': give one of {', '.join(sorted(built_in))}, or a YAML file.")
    return Task.from_yaml(path)

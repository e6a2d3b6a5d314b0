"""What a model reads: a row of a dataset in training, a case in service."""

from dataclasses import dataclass

from pacs_models.imaging.grid import Preprocessed


@dataclass(frozen=True)
class Sample:
    text: str | None = None  # the whole report; the model finds the sections that it may read
    images: Preprocessed | None = None
    age: float | None = None  # in years

"""What a model reads: a row of a dataset in training, a case in service."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from pacs_models.imaging.grid import Preprocessed
from pacs_models.roles import Role

NO_MASK = "The model needs the tumour's outline, and no segmenter gave one."


@dataclass(frozen=True)
class Sample:
    text: str | None = None  # the whole report; the model finds the sections that it may read
    images: Preprocessed | None = None
    age: float | None = None  # in years
    mask: NDArray[np.bool_] | None = None  # the tumour, on the images' grid: a dataset's own, or a segmenter's
    left_out: dict[Role, str] = field(default_factory=dict)  # unfit contrasts, and why

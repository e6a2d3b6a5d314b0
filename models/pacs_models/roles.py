"""What a series is to a model."""

from typing import Literal, get_args

Role = Literal["t1", "t1c", "t2", "flair", "adc", "cta"]
ROLES: tuple[Role, ...] = get_args(Role)

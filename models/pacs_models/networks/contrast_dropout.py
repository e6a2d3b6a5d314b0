"""Training with contrasts left out at random, so that a network can do without them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from pydantic import Field, model_validator
from torch import Tensor

from pacs_models.networks.volumes import VolumeOptions
from pacs_models.roles import Role


class DropoutOptions(VolumeOptions):
    contrast_dropout: float = Field(0, ge=0, lt=1)  # the chance that a training sample loses each optional role

    @model_validator(mode="before")
    @classmethod
    def _makes_roles_optional(cls, values: Any) -> Any:
        if isinstance(values, dict) and values.get("contrast_dropout") and "optional_roles" not in values:
            return values | {"optional_roles": values.get("roles", ())}
        return values


def drop_contrasts(
    image: Tensor, options: DropoutOptions, random: np.random.Generator, one_of: Sequence[Role] = ()
) -> Tensor:
    """`image` has the roles along its first axis. One role is always left, and one of `one_of` if it names any."""
    if not options.contrast_dropout:
        return image
    roles = np.array(options.roles)
    kept = ~np.isin(roles, options.optional_roles) | (random.random(len(roles)) >= options.contrast_dropout)
    enough = np.isin(roles, one_of or roles) & image.flatten(1).any(1).numpy()
    if enough.any() and not (kept & enough).any():
        kept[random.choice(np.flatnonzero(enough))] = True
    return image * torch.from_numpy(kept).view(-1, *[1] * (image.ndim - 1))

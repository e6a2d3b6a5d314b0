"""From volumes on the standard grid to a network's input: crop, spacing and intensity."""

from typing import Self

import torch
from pydantic import Field, PositiveFloat, model_validator
from torch import Tensor

from pacs_models.errors import UnfitInput
from pacs_models.imaging.grid import Preprocessed
from pacs_models.imaging.intensity import CTA_WINDOW, normalise
from pacs_models.roles import Role
from pacs_models.schema import Schema


class VolumeOptions(Schema):
    roles: tuple[Role, ...] = Field(min_length=1)  # training drops those that most of the dataset lacks
    optional_roles: tuple[Role, ...] = ()  # read as zeros when absent
    spacing: PositiveFloat = 1.0  # mm
    crop: tuple[PositiveFloat, PositiveFloat, PositiveFloat] = (182, 218, 182)  # mm, about the grid's centre
    window: tuple[float, float] = CTA_WINDOW  # HU

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if not set(self.optional_roles) <= set(self.roles):
            raise ValueError("optional_roles must be among roles")
        if self.window[0] >= self.window[1]:
            raise ValueError("the window must run from low to high")
        return self

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(max(1, round(extent / self.spacing)) for extent in self.crop)


def resample(volume: Tensor, spacing: float, to_shape: tuple[int, ...], to_spacing: float) -> Tensor:
    """Between two grids with one centre, over the last three axes. Linear, and averaging where it shrinks."""
    for axis, size in zip((-3, -2, -1), to_shape, strict=True):
        have = volume.shape[axis]
        if spacing == to_spacing and have >= size and (have - size) % 2 == 0:
            volume = volume.narrow(axis, (have - size) // 2, size)
            continue
        source = (torch.arange(have, device=volume.device) - (have - 1) / 2) * spacing
        target = (torch.arange(size, device=volume.device) - (size - 1) / 2) * to_spacing
        weights = (1 - (source[:, None] - target).abs() / max(spacing, to_spacing)).clamp(min=0)
        volume = (volume.movedim(axis, -1) @ (weights / weights.sum(0).clamp(min=1))).movedim(-1, axis)
    return volume.contiguous()


def encode_volumes(images: Preprocessed | None, options: VolumeOptions) -> Tensor:
    """[roles, x, y, z]. Flipping axis 1 mirrors the hemispheres."""
    if images is None:
        raise UnfitInput("There are no images.")
    channels = torch.zeros(len(options.roles), *options.shape)
    for index, role in enumerate(options.roles):
        if role in images.volumes:
            scaled = torch.from_numpy(normalise(images.volumes[role], images.brain_mask, role, options.window))
            if not scaled.any():
                raise UnfitInput(f"The {role} image is blank.")
            channels[index] = resample(scaled, images.grid.spacing, options.shape, options.spacing)
    return channels

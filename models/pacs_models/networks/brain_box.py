"""A network's view centred on the brain, and the way back. It makes heads alike that lie in different spaces."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from pacs_models.errors import UnfitInput
from pacs_models.imaging.grid import Preprocessed
from pacs_models.networks.volumes import VolumeOptions, encode_volumes, resample


@dataclass(frozen=True)
class BrainBox:
    images: Preprocessed
    options: VolumeOptions
    box: tuple[slice, ...]  # of the images' grid

    @classmethod
    def of(cls, images: Preprocessed | None, options: VolumeOptions) -> "BrainBox":
        if images is None or not images.brain_mask.any():
            raise UnfitInput("There are no images of a brain.")
        box = []
        for others, size, length in zip(((1, 2), (0, 2), (0, 1)), options.shape, images.brain_mask.shape, strict=True):
            filled = np.flatnonzero(images.brain_mask.any(axis=others))
            start, stop = int(filled[0]), int(filled[-1]) + 1
            if (stop - start - size) % 2:  # At equal spacing voxels then fall on voxels, and nothing is blurred.
                start, stop = (start, stop + 1) if stop < length else (start - 1 if start else 1, stop)
            box.append(slice(start, stop))
        return cls(images, options, tuple(box))

    def volumes(self) -> Tensor:
        """[roles, x, y, z], normalised."""
        return self._encoded(self.options)

    def slices(self, levels: NDArray[np.intp], mask: NDArray[np.bool_] | None = None) -> Tensor:
        """[roles, levels, x, y] at these axial levels of the grid, blank beyond the brain. A mask follows the roles."""
        spacing, heights = self.images.grid.spacing, self.box[2]
        crop = tuple(spacing * (span.stop - span.start) for span in self.box)
        volumes = self._encoded(self.options.model_copy(update={"spacing": spacing, "crop": crop}))
        within = torch.from_numpy(levels.clip(heights.start, heights.stop - 1))
        planes = volumes[..., within - heights.start]
        if mask is not None:
            planes = torch.cat([planes, torch.tensor(mask[self.box])[None, ..., within - heights.start]])
        planes = (planes * (within == torch.from_numpy(levels))).movedim(3, 1)
        return resample(planes[..., None], spacing, (*self.options.shape[:2], 1), self.options.spacing)[..., 0]

    def mask(self, mask: NDArray[np.bool_]) -> Tensor:
        cut = torch.from_numpy(mask[self.box].astype(np.float32))
        return resample(cut, self.images.grid.spacing, self.options.shape, self.options.spacing) > 0.5

    def back(self, volume: Tensor) -> NDArray[np.float32]:
        """[x, y, z] of the view, on the images' grid and zero outside the brain."""
        whole = np.zeros(self.images.brain_mask.shape, np.float32)
        inside = resample(volume.float().cpu(), self.options.spacing, whole[self.box].shape, self.images.grid.spacing)
        whole[self.box] = inside.numpy() * self.images.brain_mask[self.box]
        return whole

    def _encoded(self, options: VolumeOptions) -> Tensor:
        images = self.images
        cut = {role: voxels[self.box] for role, voxels in images.volumes.items()}
        return encode_volumes(Preprocessed(cut, images.brain_mask[self.box], images.grid), options)

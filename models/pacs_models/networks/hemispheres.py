"""An occlusion is a difference between the hemispheres, so each is seen against the mirror image of the other.

Both go through the same weights: mirroring a head leaves the probability as it was and swaps the side. Evidence
counts only against the side that holds less contrast than its twin, so the side is learnt without a label for it.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate, max_pool3d, softplus

from pacs_models.errors import InputError
from pacs_models.networks.base import Tensors
from pacs_models.networks.resnet3d import ResNet3d, ResNetEncoder
from pacs_models.networks.volumes import resample
from pacs_models.networks.whole_brain import EncoderOptions

ENHANCED_HU = 45.0  # above grey matter
DENOISED_MM = 3.0
CELL_MM = 12.0  # Arteries wander by about this much between the sides.
FLOOR_HU = 1.0  # mean enhancement of a cell, below which a difference is noise
REGIONS = 8
# The few weights on the deficits learn this much faster than usual, and those on the ResNet's features this much
# slower: at one pace the ResNet learns a small training set by heart first.
PACE = 30.0


class HemisphereEncoder(ResNetEncoder):
    """For the right side and then the left: the ResNet's features, and the deficit of contrast in each region.

    A region is a learnt weighting of cells, by their place, their vessels and what the ResNet sees there.
    """

    def __init__(self, options: EncoderOptions) -> None:
        if options.roles != ("cta",) or options.window[1] <= ENHANCED_HU:
            raise InputError(f"The architecture hemispheres reads a cta alone, windowed to above {ENHANCED_HU:.0f} HU.")
        super().__init__(options.model_copy(update={"roles": ("cta", "cta")}))
        self.options = options
        x, y, z = (max(round(extent / CELL_MM / 2), 1) for extent in options.crop)
        self.cells = (2 * x, 2 * y, 2 * z)
        self.places = nn.Parameter(torch.randn(1, REGIONS, x, y, z) / PACE)
        self.gate = nn.Conv3d(self.features, REGIONS, 1, bias=False)
        nn.init.zeros_(self.gate.weight)
        self.features = 2 * (self.features + REGIONS)

    def forward(self, image: Tensor) -> Tensor:
        own, twin = _sides(image)
        maps = self.maps(torch.cat([own, own - twin], dim=1)).float()
        own, twin = _sides(self._enhancement(image))
        total = own + twin + 2 * FLOOR_HU
        weights = sum(
            interpolate(coarse, own.shape[2:], mode="trilinear")
            for coarse in (PACE * self.places, self.gate(maps) / PACE)
        )
        regions = (total.log() + weights).flatten(2).softmax(2)
        deficits = (regions * ((twin - own) / total).flatten(2)).sum(2)
        return torch.cat(torch.cat([maps.mean((2, 3, 4)), PACE * deficits], dim=1).chunk(2), dim=1)

    def _enhancement(self, image: Tensor) -> Tensor:
        """Mean HU above brain tissue, in each cell."""
        options = self.options
        spacing, (low, high) = max(options.spacing, DENOISED_MM), options.window
        shape = tuple(round(extent / spacing) for extent in options.crop)
        smooth = resample(image, options.spacing, shape, spacing)
        enhanced = (low + smooth * (high - low) - ENHANCED_HU).relu()
        within = max_pool3d((smooth <= 0).float(), 3, 1, 1) == 0  # Stripping leaves flecks of bone on the surface.
        return resample(enhanced * within, spacing, self.cells, CELL_MM).float()


def _sides(volumes: Tensor) -> tuple[Tensor, Tensor]:
    """All right halves and then all left ones, each from the midline outwards; and the twin of each."""
    right, left = (each[:, :, volumes.shape[2] // 2 :] for each in (volumes, volumes.flip(2)))
    return torch.cat([right, left]), torch.cat([left, right])


class HemisphereHead(nn.Module):
    def __init__(self, features: int, tasks: int) -> None:
        super().__init__()
        self.strength = nn.Parameter(torch.zeros(REGIONS, tasks))
        self.bias = nn.Parameter(torch.zeros(tasks))
        self.appearance = nn.Parameter(torch.zeros(features // 2 - REGIONS, tasks))

    def forward(self, features: Tensor) -> Tensors:
        sides = features.unflatten(1, (2, -1))
        evidence = sides[..., -REGIONS:].relu() @ softplus(PACE * self.strength) * (4 / REGIONS)
        logits = evidence.amax(1) + sides[..., :-REGIONS].mean(1) @ self.appearance / PACE + PACE * self.bias - 2
        return {"logits": logits, "side": evidence[:, 0, 0] - evidence[:, 1, 0]}


class Hemispheres(ResNet3d):
    encoder_class = HemisphereEncoder

    def make_head(self) -> nn.Module:
        return HemisphereHead(self.encoder.features, len(self.tasks))

    def answer(self, features: Tensor) -> Tensors:
        return dict(self.head(features))

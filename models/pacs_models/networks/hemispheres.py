"""An occlusion is a difference between the hemispheres, so each is seen against the mirror image of the other.

Both go through the same weights: mirroring a head leaves the probability as it was and swaps the side. Evidence
counts only against the side that holds less contrast than its twin, so the side is learnt without a label for it.

An occlusion of both sides leaves no difference, and is too rare to learn from. So the filling of the middle cerebral
arteries is also held against that of the training heads with no occlusion.
"""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate, max_pool3d, softplus

from pacs_models.errors import InputError, UnfitInput
from pacs_models.imaging.grid import Grid
from pacs_models.imaging.template import coordinates
from pacs_models.networks.base import Example, Tensors
from pacs_models.networks.resnet3d import ResNet3d, ResNetEncoder
from pacs_models.networks.volumes import resample
from pacs_models.networks.whole_brain import EncoderOptions, WholeBrainOptions
from pacs_models.sample import Sample
from pacs_models.tasks import Task

ENHANCED_HU = 45.0  # above grey matter
DENOISED_MM = 3.0
CELL_MM = 12.0  # Arteries wander by about this much between the sides.
FLOOR_HU = 1.0  # mean enhancement of a cell, below which a difference is noise
REGIONS = 8
# The few weights on the deficits learn this much faster than usual, and those on the ResNet's features this much
# slower: at one pace the ResNet learns a small training set by heart first.
PACE = 30.0

# Ellipsoids in MNI152 millimetres, as centre and radii.
SYLVIAN = (36, 2, -6), (16, 28, 22)  # distal M1, M2 and the start of M3
CIRCLE_OF_WILLIS = (0, -8, -18), (24, 32, 22)
PERICALLOSAL = (0, 25, 5), (12, 22, 32)
NORMAL_HEADS = 128
LEAST_SPREAD = 0.25  # of the log filling, so that no head with half of the usual counts as starved
STARVED_SD = 3.0  # below the usual filling, on both sides
LOGITS_PER_SD = 4.0  # steep, so that the verdict hardly depends on where the threshold falls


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
        enhanced, spacing = _enhancement(image, self.options)
        own, twin = _sides(resample(enhanced, spacing, self.cells, CELL_MM).float())
        total = own + twin + 2 * FLOOR_HU
        weights = sum(
            interpolate(coarse, own.shape[2:], mode="trilinear")
            for coarse in (PACE * self.places, self.gate(maps) / PACE)
        )
        regions = (total.log() + weights).flatten(2).softmax(2)
        deficits = (regions * ((twin - own) / total).flatten(2)).sum(2)
        return torch.cat(torch.cat([maps.mean((2, 3, 4)), PACE * deficits], dim=1).chunk(2), dim=1)


def _enhancement(image: Tensor, options: EncoderOptions) -> tuple[Tensor, float]:
    """HU above brain tissue, denoised, and the spacing at which it is given."""
    spacing, (low, high) = max(options.spacing, DENOISED_MM), options.window
    smooth = resample(image, options.spacing, tuple(round(extent / spacing) for extent in options.crop), spacing)
    within = max_pool3d((smooth <= 0).float(), 3, 1, 1) == 0  # Stripping leaves flecks of bone on the surface.
    return (low + smooth * (high - low) - ENHANCED_HU).relu() * within, spacing


def _filling(image: Tensor, options: EncoderOptions) -> Tensor:
    """The contrast in the better filled Sylvian fissure against that in the central arteries, as a logarithm.

    As a ratio it depends neither on the bolus nor on the general calibre of the vessels.
    """
    enhanced, spacing = _enhancement(image[None], options)
    x, y, z = map(
        torch.from_numpy, coordinates(Grid((enhanced.shape[2], enhanced.shape[3], enhanced.shape[4]), spacing))
    )

    def within(centre: Sequence[float], radii: Sequence[float]) -> Tensor:
        """On both sides, and with a soft edge, as arteries wander."""
        terms = [((axis - at) / radius) ** 2 for axis, at, radius in zip((x.abs(), y, z), centre, radii, strict=True)]
        return torch.sigmoid(3 * (1 - terms[0] - terms[1] - terms[2]))

    sylvian, _ = _sides(enhanced * within(*SYLVIAN))
    central = enhanced * torch.maximum(within(*CIRCLE_OF_WILLIS), within(*PERICALLOSAL))
    floor = 1000 / spacing**3  # 1 HU in 1 mL
    return ((sylvian.sum((1, 2, 3, 4)).max() + floor) / (central.sum() + floor)).log()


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
    """Its first task is the occlusion."""

    encoder_class = HemisphereEncoder
    normal_filling: Tensor  # the median and the spread

    def __init__(self, options: WholeBrainOptions, tasks: Sequence[Task], folder: Path | None = None) -> None:
        super().__init__(options, tasks, folder)
        self.register_buffer("normal_filling", torch.tensor([-100.0, 1.0]))

    def make_head(self) -> nn.Module:
        return HemisphereHead(self.encoder.features, len(self.tasks))

    def prepare(self, examples: Sequence[Example]) -> None:
        super().prepare(examples)
        fillings = []
        for example in [example for example in examples if example.labels[0] == 0][:NORMAL_HEADS]:
            with suppress(UnfitInput):  # The loop names the row.
                fillings.append(self.encode(example.sample())["filling"])
        if fillings:
            low, median, high = torch.stack(fillings).quantile(torch.tensor([0.16, 0.5, 0.84]))
            self.normal_filling.copy_(torch.stack([median, ((high - low) / 2).clamp(min=LEAST_SPREAD)]))

    def encode(self, sample: Sample) -> Tensors:
        encoded = super().encode(sample)
        return encoded | {"filling": _filling(encoded["image"], self.options)}

    def forward(self, batch: Tensors) -> Tensors:
        """Where both sides are starved, neither is named."""
        outputs = self.head(self.encoder(batch["image"]))
        logits, (median, spread) = outputs["logits"].float(), self.normal_filling
        both = LOGITS_PER_SD * ((median - batch["filling"]) / spread - STARVED_SD)
        return {
            "logits": torch.cat([torch.maximum(logits[:, 0], both)[:, None], logits[:, 1:]], dim=1),
            "side": outputs["side"] * (both < logits[:, 0].clamp(max=0)),
        }

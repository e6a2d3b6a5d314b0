"""One contrast synthesised from the others, slice by slice, in the design of pGAN (Dar et al. 2019)."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar, Literal

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import Field, NonNegativeFloat, PositiveInt, model_validator
from torch import Tensor, nn
from torch.nn.functional import interpolate, l1_loss

from pacs_models.dataset import Row
from pacs_models.errors import InputError, UnfitInput
from pacs_models.imaging.grid import Preprocessed
from pacs_models.monai_loading import load_monai
from pacs_models.networks.base import Example, Network, Tensors
from pacs_models.networks.brain_box import BrainBox
from pacs_models.networks.contrast_dropout import DropoutOptions, drop_contrasts
from pacs_models.networks.fused_resnet import cpu_bfloat16
from pacs_models.roles import Role
from pacs_models.tasks import Task

SLICES_AT_ONCE = 16  # in inference


class PganOptions(DropoutOptions):
    target: Literal["t1", "t1c", "t2", "flair", "adc"] = "flair"  # made from the other roles
    neighbours: int = Field(1, ge=0)  # slices read on each side of the one that is made
    slices: PositiveInt = 4  # that each head gives to a batch
    width: PositiveInt = 64
    blocks: PositiveInt = 9
    pixel_weight: NonNegativeFloat = 100  # against 1 for the adversarial loss
    perceptual_weight: NonNegativeFloat = 20
    base: str = "microsoft/resnet-50"  # whose first stage judges likeness; needed in training only

    @model_validator(mode="before")
    @classmethod
    def _reads_its_target(cls, values: Any) -> Any:
        if isinstance(values, dict) and isinstance(roles := values.get("roles"), list | tuple):
            target = values.get("target", cls.model_fields["target"].default)
            return values if target in roles else values | {"roles": [*roles, target]}
        return values


def _layer(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU())


class Generator(nn.Module):
    """Two halvings, residual blocks, and back. One skip at full resolution spares them the carrying of fine detail."""

    def __init__(self, channels: int, width: int, blocks: int) -> None:
        super().__init__()
        deep = 4 * width
        self.stem = _layer(channels, width)
        self.down = nn.Sequential(_layer(width, 2 * width, stride=2), _layer(2 * width, deep, stride=2))
        self.blocks = nn.ModuleList(nn.Sequential(_layer(deep, deep), _layer(deep, deep)[:2]) for _ in range(blocks))
        self.up = nn.Sequential(_layer(deep, 2 * width), nn.Upsample(scale_factor=2), _layer(2 * width, width))
        self.last = nn.Sequential(_layer(2 * width, width), nn.Conv2d(width, 1, 3, padding=1))

    def forward(self, sources: Tensor) -> Tensor:
        fine = self.stem(sources.contiguous(memory_format=torch.channels_last))
        maps = self.down(fine)
        for block in self.blocks:
            maps = maps + block(maps)
        maps = interpolate(self.up(maps), scale_factor=2)[..., : fine.shape[2], : fine.shape[3]]
        made: Tensor = self.last(torch.cat([fine, maps], 1))
        return made


class Pgan(Network):
    source: ClassVar[Literal["report", "images"]] = "images"
    Options = PganOptions

    def __init__(self, options: PganOptions, tasks: Sequence[Task], folder: Path | None = None) -> None:
        load_monai()
        from monai.networks.nets import PatchDiscriminator

        if tasks:
            raise InputError("A synthesiser learns from the images alone. Name no task.")
        if options.target not in options.roles or len(options.roles) < 2:
            raise InputError(f"To learn to make {options.target}, most rows must have it and another contrast.")
        super().__init__(options, tasks, folder)
        self.makes = options.target
        self.target = options.roles.index(options.target)
        self.sources: list[Role] = [role for role in options.roles if role != options.target]
        channels = len(self.sources) * (2 * options.neighbours + 1)
        self.generator = Generator(channels, options.width, options.blocks)
        self.discriminator = PatchDiscriminator(2, options.width, channels + 1)
        self.judges: list[nn.Module] = []  # In a list it is no part of the weights, and stays in eval mode.

    def lacks(self, row: Row) -> str | None:
        if self.options.target not in row.volumes:
            return f"no {self.options.target}"
        return None if row.volumes.keys() & set(self.sources) else f"no {' or '.join(self.sources)}"

    def prepare(self, examples: Sequence[Example]) -> None:
        from transformers import ResNetModel

        from pacs_models.networks.pretrained import fetch

        if self.options.perceptual_weight:
            net = fetch(ResNetModel, self.options.base, dtype=torch.float32)
            self.judges = [nn.Sequential(net.embedder, net.encoder.stages[0]).requires_grad_(False).eval()]

    def encode_example(self, example: Example) -> Tensors:
        view = BrainBox.of(example.sample().images, self.options)
        return {"image": view.volumes(), "brain": view.mask(view.images.brain_mask)}

    def augment(self, encoded: Tensors, random: np.random.Generator) -> Tensors:
        """Slices are drawn by how much of the brain the target shows in them."""
        image, area = encoded["image"], encoded["image"][self.target].count_nonzero((0, 1)).numpy()
        levels = torch.from_numpy(random.choice(len(area), self.options.slices, p=area / area.sum()))
        real = image[self.target, ..., levels].movedim(2, 0)[:, None]
        sources = self._sources(drop_contrasts(image, self.options, random, self.sources), levels)
        mirrored = [2] if random.random() < 0.5 else []
        return {"sources": sources.flip(mirrored), "real": real.flip(mirrored)}

    def phases(self) -> dict[str, list[nn.Parameter]]:
        return {"discriminator": list(self.discriminator.parameters()), "generator": list(self.generator.parameters())}

    def loss(self, batch: Tensors, phase: str) -> Tensor:
        """The adversarial losses are least squares."""
        sources, real = batch["sources"].flatten(0, 1), batch["real"].flatten(0, 1)

        def misjudged(picture: Tensor, truth: float) -> Tensor:
            verdict: Tensor = self.discriminator(torch.cat([sources, picture], 1))[-1]
            return (verdict.float() - truth).square().mean()

        with cpu_bfloat16(self.device):
            with torch.set_grad_enabled(phase == "generator"):
                made = self.generator(sources).float() * (real != 0)
            if phase == "discriminator":
                return (misjudged(real, 1) + misjudged(made, 0)) / 2
            loss: Tensor = misjudged(made, 1) + self.options.pixel_weight * l1_loss(made, real)
            for judge in self.judges:
                features = [judge.to(self.device)(picture.expand(-1, 3, -1, -1)).float() for picture in (made, real)]
                loss = loss + self.options.perceptual_weight * l1_loss(features[0], features[1])
        return loss

    def validation_outputs(self, batch: Tensors) -> Tensors:
        """The mean absolute error over the brain, in z-scores."""
        heads = zip(batch["image"], batch["brain"], strict=True)
        return {"loss": torch.stack([(self._made(one) - one[self.target])[brain].abs().mean() for one, brain in heads])}

    @torch.no_grad()
    def synthesise(self, images: Preprocessed) -> NDArray[np.float32]:
        """The target on the images' grid, in z-scores. Raises UnfitInput."""
        view = BrainBox.of(images, self.options)
        made = self._made(view.volumes().to(self.device))
        if not made.isfinite().all():
            raise UnfitInput("The synthesiser gave no number for this input.")
        return view.back(made)

    def _made(self, image: Tensor) -> Tensor:
        groups = torch.arange(image.shape[3]).split(SLICES_AT_ONCE)
        return torch.cat([self.generator(self._sources(image, levels))[:, 0] for levels in groups]).movedim(0, 2)

    def _sources(self, image: Tensor, levels: Tensor) -> Tensor:
        """[levels, sources × slices, x, y]"""
        reach = self.options.neighbours
        slabs = image[..., (levels[:, None] + torch.arange(-reach, reach + 1)).clamp(0, image.shape[3] - 1)]
        return slabs[[self.roles.index(role) for role in self.sources]].permute(3, 0, 4, 1, 2).flatten(1, 2)

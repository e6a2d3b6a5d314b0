"""Whole-tumour segmentation in the design of nnU-Net (Isensee et al. 2021), on MONAI's DynUNet."""

from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar, Literal, Self

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import Field, PositiveInt, model_validator
from safetensors.torch import load_file
from scipy import ndimage
from torch import Tensor
from torch.nn.functional import adaptive_avg_pool3d

from pacs_models.dataset import Row
from pacs_models.errors import InputError, UnfitInput
from pacs_models.imaging.grid import Preprocessed
from pacs_models.monai_loading import load_monai
from pacs_models.networks.base import WEIGHTS, Example, Network, Tensors
from pacs_models.networks.brain_box import BrainBox
from pacs_models.networks.contrast_dropout import DropoutOptions, drop_contrasts
from pacs_models.networks.fused_resnet import cpu_bfloat16
from pacs_models.networks.patches import cut_patch, vary_contrasts
from pacs_models.roles import Role
from pacs_models.tasks import Task

ON_TUMOUR = 1 / 3  # the share of patches that are made to hold some
SURE = 0.9  # a probability


class SegmenterOptions(DropoutOptions):
    one_of: tuple[Role, ...] = ("t2", "flair")  # Oedema shows on these; without either, the outline is a guess.
    filters: tuple[PositiveInt, ...] = Field((32, 64, 128, 256, 320, 320), min_length=3)  # at each resolution
    patch: PositiveInt = 128  # voxels along an edge
    norm: Literal["instance", "batch"] = "instance"
    overlap: float = Field(0.5, ge=0, lt=1)  # of the sliding windows
    smallest_ml: float = Field(1.0, ge=0)  # A region counts if the network is sure of this much of it.

    @model_validator(mode="after")
    def _patch_can_be_halved(self) -> Self:
        if self.patch % (step := 2 ** (len(self.filters) - 1)) or self.patch == step:
            raise ValueError(f"with {len(self.filters)} filters, patch must be a multiple of {step}, from {2 * step}")
        return self


class Segmenter(Network):
    source: ClassVar[Literal["report", "images"]] = "images"
    Options = SegmenterOptions
    makes = "mask"

    def __init__(self, options: SegmenterOptions, tasks: Sequence[Task], folder: Path | None = None) -> None:
        load_monai()
        from monai.losses import DiceCELoss
        from monai.networks.nets import DynUNet

        if tasks:
            raise InputError("A segmenter learns from the column mask. Name no task.")
        super().__init__(options, tasks, folder)
        self.one_of = [role for role in options.one_of if role in options.roles]
        halvings = len(options.filters) - 1
        self.unet = DynUNet(
            spatial_dims=3,
            in_channels=len(options.roles),
            out_channels=1,
            kernel_size=[3] * (halvings + 1),
            strides=[1] + [2] * halvings,
            upsample_kernel_size=[2] * halvings,
            filters=options.filters,
            norm_name=(options.norm, {"affine": True}),
            deep_supervision=True,
            deep_supr_num=min(halvings - 1, 3),
            deep_supr_output="list",
        )
        self.dice_and_cross_entropy = DiceCELoss(sigmoid=True, batch=True, smooth_nr=1.0, smooth_dr=1.0)

    def lacks(self, row: Row) -> str | None:
        if self.one_of and not row.volumes.keys() & set(self.one_of):
            return f"no {' or '.join(self.one_of)}"
        return None if row.mask else "no mask"

    def encode_example(self, example: Example) -> Tensors:
        sample = example.sample()
        view = BrainBox.of(sample.images, self.options)
        assert sample.mask is not None
        return {"image": view.volumes(), "brain": view.mask(view.images.brain_mask), "mask": view.mask(sample.mask)}

    def augment(self, encoded: Tensors, random: np.random.Generator) -> Tensors:
        options, mask = self.options, encoded["mask"]
        within = mask if random.random() < ON_TUMOUR and mask.any() else encoded["brain"]
        patch = cut_patch(torch.cat([encoded["image"], mask[None]]), within, [options.patch] * 3, random)
        image = vary_contrasts(drop_contrasts(patch[:-1], options, random, self.one_of), options.spacing, random)
        return {"image": image, "mask": patch[-1] > 0.5}

    def loss(self, batch: Tensors, phase: str) -> Tensor:
        """Deep supervision: each coarser output weighs half as much."""
        with cpu_bfloat16(self.device):
            outputs = self.forward(batch["image"])
        mask = batch["mask"][:, None].float()
        losses = [self.dice_and_cross_entropy(one.float(), adaptive_avg_pool3d(mask, one.shape[2:])) for one in outputs]
        weights = 0.5 ** torch.arange(len(losses), device=self.device)
        return (torch.stack(losses) * weights).sum() / weights.sum()

    def forward(self, image: Tensor) -> Tensor:
        logits: Tensor = self.unet(image.contiguous(memory_format=torch.channels_last_3d))
        return logits

    def validation_outputs(self, batch: Tensors) -> Tensors:
        """One minus Dice, over whole heads."""
        found, mask = (self._probability(batch["image"]) > 0.5) & batch["brain"], batch["mask"]
        both, each = (found & mask).sum((1, 2, 3)), found.sum((1, 2, 3)) + mask.sum((1, 2, 3))
        return {"loss": 1 - (2 * both + 1) / (each + 1)}

    def load(self, folder: Path) -> None:
        """DynUNet has two names for each layer and the file has one, which trips safetensors over batch norms."""
        own = self.state_dict()
        stored = {own[name].data_ptr(): tensor for name, tensor in load_file(folder / WEIGHTS).items()}
        self.load_state_dict({name: stored[tensor.data_ptr()] for name, tensor in own.items()})

    @torch.no_grad()
    def segment(self, images: Preprocessed) -> NDArray[np.bool_]:
        """The whole tumour on the images' grid, empty if there is none. Raises UnfitInput."""
        if self.one_of and not images.volumes.keys() & set(self.one_of):
            raise UnfitInput(f"The segmenter needs one of these images: {', '.join(self.one_of)}.")
        view = BrainBox.of(images, self.options)
        probability = self._probability(view.volumes()[None].to(self.device))[0]
        if not probability.isfinite().all():
            raise UnfitInput("The segmenter gave no number for this input.")
        return sure_regions(view.back(probability), self.options.smallest_ml * 1000 / images.grid.spacing**3)

    def _probability(self, image: Tensor) -> Tensor:
        load_monai()
        from monai.inferers import sliding_window_inference

        window = [self.options.patch] * 3
        # Two windows at a time: on one alone, a CPU takes a far slower convolution.
        logits = sliding_window_inference(image, window, 2, self.forward, self.options.overlap, mode="gaussian")
        return torch.as_tensor(logits)[:, 0].float().sigmoid()


def sure_regions(probability: NDArray[np.float32], voxels: float) -> NDArray[np.bool_]:
    """Those connected regions above one half in which at least so many voxels, and at least one, are above SURE."""
    regions, count = ndimage.label(probability > 0.5)
    return np.asarray((np.bincount(regions[probability > SURE], minlength=count + 1) >= max(voxels, 1))[regions])

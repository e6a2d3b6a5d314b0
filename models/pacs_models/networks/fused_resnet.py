"""A trained ResNet18 rewritten for inference: the same sums, in an order and layout that a CPU does faster."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import conv3d
from torch.nn.utils import fuse_conv_bn_eval

from pacs_models.networks.fast_linear import has_bfloat16

LARGE = 1_000_000  # voxels; a smaller input takes too little time to be worth any rounding
_precision = ContextVar("precision", default=torch.float32)  # Threads may share one model.


@contextmanager
def in_bfloat16() -> Iterator[None]:
    """For every FusedResNet that this thread calls."""
    token = _precision.set(torch.bfloat16)
    try:
        yield
    finally:
        _precision.reset(token)


def bfloat16_pays(shape: Sequence[int]) -> bool:
    return math.prod(shape) >= LARGE and has_bfloat16()


def cpu_bfloat16(device: torch.device) -> torch.autocast:
    """For training on a CPU. On a GPU the loop sets the precision."""
    return torch.autocast("cpu", torch.bfloat16, enabled=device.type == "cpu" and has_bfloat16())


class _Convolution(nn.Module):
    """With its batch norm folded in, and channels last."""

    weight: Tensor
    bias: Tensor

    def __init__(self, convolution: nn.Conv3d, norm: nn.BatchNorm3d) -> None:
        super().__init__()
        fused = fuse_conv_bn_eval(convolution, norm)
        self.stride, self.padding = fused.stride, fused.padding
        self.register_buffer("weight", fused.weight.detach().to(memory_format=torch.channels_last_3d))
        self.register_buffer("bias", torch.as_tensor(fused.bias).detach())
        self.cast: dict[torch.dtype, tuple[Tensor, Tensor]] = {}

    def forward(self, maps: Tensor) -> Tensor:
        if maps.dtype not in self.cast:
            self.cast[maps.dtype] = self.weight.to(maps.dtype), self.bias.to(maps.dtype)
        return conv3d(maps, *self.cast[maps.dtype], self.stride, self.padding)


class _Block(nn.Module):
    def __init__(self, block: Any) -> None:
        super().__init__()
        self.first, self.second = _Convolution(block.conv1, block.bn1), _Convolution(block.conv2, block.bn2)
        self.shortcut = _Convolution(*block.downsample) if block.downsample else nn.Identity()

    def forward(self, maps: Tensor) -> Tensor:
        summed: Tensor = self.second(self.first(maps).relu_()).add_(self.shortcut(maps))
        return summed.relu_()


def _max_pool(maps: Tensor) -> Tensor:
    """MaxPool3d(3, stride=2, padding=1), an axis at a time and without the indices that training needs."""
    for axis in (2, 3, 4):
        line = maps.movedim(axis, 0)
        pooled, odd = line[::2].clone(), line[1::2]
        for part in (pooled[: len(odd)], pooled[1:]):
            torch.maximum(part, odd[: len(part)], out=part)
        maps = pooled.movedim(0, axis)
    return maps


class FusedResNet(nn.Module):
    """Gives the last stage's maps."""

    def __init__(self, resnet: Any) -> None:
        super().__init__()
        self.stem, self.pools = _Convolution(resnet.conv1, resnet.bn1), not resnet.no_max_pool
        stages = (resnet.layer1, resnet.layer2, resnet.layer3, resnet.layer4)
        self.blocks = nn.Sequential(*(_Block(block) for stage in stages for block in stage))

    @torch.no_grad()
    def forward(self, image: Tensor) -> Tensor:
        maps = self.stem(image.to(_precision.get(), memory_format=torch.channels_last_3d))
        # Pooling first leaves an eighth of the voxels to rectify.
        last: Tensor = self.blocks((_max_pool(maps) if self.pools else maps).relu_())
        return last

"""A vision transformer on cubes of the whole brain."""

import math

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from pacs_models.networks.whole_brain import Encoder, EncoderOptions, WholeBrainClassifier


class VitEncoder(Encoder):
    def __init__(self, options: EncoderOptions) -> None:
        super().__init__(options)
        spare = [-length % options.patch for length in options.shape]
        self.padding = [part for extra in reversed(spare) for part in (extra // 2, extra - extra // 2)]
        patches = math.prod(math.ceil(length / options.patch) for length in options.shape)
        size, heads = self.features, math.gcd(options.width, 8)
        self.embed = nn.Conv3d(len(options.roles), size, options.patch, options.patch)
        self.positions = nn.Parameter(0.02 * torch.randn(patches, size))
        layers = (
            nn.TransformerEncoderLayer(size, heads, 4 * size, 0.0, "gelu", batch_first=True, norm_first=True)
            for _ in range(options.layers)
        )
        self.layers = nn.Sequential(*layers, nn.LayerNorm(size))

    def forward(self, image: Tensor) -> Tensor:
        tokens: Tensor = self.layers(self.embed(pad(image, self.padding)).flatten(2).mT + self.positions)
        return tokens.mean(1)


class Vit3d(WholeBrainClassifier):
    encoder_class = VitEncoder

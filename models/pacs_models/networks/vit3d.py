"""A vision transformer on cubes of the whole brain."""

import math

from torch import Tensor
from torch.nn.functional import pad

import pacs_models.cuda_runtime  # noqa: F401
from pacs_models.networks.whole_brain import Encoder, EncoderOptions, WholeBrainClassifier


class VitEncoder(Encoder):
    def __init__(self, options: EncoderOptions) -> None:
        from monai.networks.nets import ViT

        super().__init__(options)
        spare = [-length % options.patch for length in options.shape]
        self.padding = [part for extra in reversed(spare) for part in (extra // 2, extra - extra // 2)]
        self.vit = ViT(
            len(options.roles),
            [length + extra for length, extra in zip(options.shape, spare, strict=True)],
            options.patch,
            hidden_size=self.features,
            mlp_dim=4 * self.features,
            num_layers=options.layers,
            num_heads=math.gcd(options.width, 8),
        )

    def forward(self, image: Tensor) -> Tensor:
        tokens: Tensor = self.vit(pad(image, self.padding))[0]
        return tokens.mean(1)


class Vit3d(WholeBrainClassifier):
    encoder_class = VitEncoder

"""A 3D ResNet18 on the whole brain."""

from collections.abc import Sequence
from typing import Any

import torch
from scipy.special import logit
from torch import Tensor, nn

from pacs_models.card import read_card
from pacs_models.monai_loading import load_monai
from pacs_models.networks.base import Tensors
from pacs_models.networks.folded_stem import folded_convolution
from pacs_models.networks.fused_resnet import FusedResNet, bfloat16_pays, in_bfloat16
from pacs_models.networks.whole_brain import Encoder, EncoderOptions, WholeBrainClassifier

CLOSE_CALL = 0.1  # in logits: several times what rounding to bfloat16 moves one


def resnet18_encoder(channels: int, width: int = 64, coarse: bool = False) -> nn.Module:
    """[samples, channels, x, y, z] to [samples, 8 × width]. The stem has stride 2, which MONAI's default lacks."""
    load_monai()
    from monai.networks.nets import ResNet

    encoder: nn.Module = ResNet(
        "basic",
        [2, 2, 2, 2],
        [width, 2 * width, 4 * width, 8 * width],
        n_input_channels=channels,
        conv1_t_size=3 if coarse else 7,
        conv1_t_stride=2,
        no_max_pool=coarse,
        feed_forward=False,
    )
    return encoder


class ResNetEncoder(Encoder):
    def __init__(self, options: EncoderOptions) -> None:
        super().__init__(options)
        self.resnet: Any = resnet18_encoder(len(options.roles), options.width, options.coarse)

    def forward(self, image: Tensor) -> Tensor:
        return self.maps(image).float().mean((2, 3, 4))

    def maps(self, image: Tensor) -> Tensor:
        """The last stage, before it is averaged."""
        net = self.resnet
        if isinstance(net, FusedResNet):
            return net.forward(image)
        folds = image.is_cuda and torch.is_autocast_enabled("cuda") and net.conv1.kernel_size == (7, 7, 7)
        maps = folded_convolution(image, net.conv1.weight) if folds else net.conv1(image)
        maps = net.act(net.bn1(maps.contiguous(memory_format=torch.channels_last_3d)))
        maps = net.layer4(net.layer3(net.layer2(net.layer1(maps if net.no_max_pool else net.maxpool(maps)))))
        return torch.as_tensor(maps)


class ResNet3d(WholeBrainClassifier):
    encoder_class = ResNetEncoder
    cuts: Tensor | None = None  # for each task the logit at its threshold, once a large input may run in bfloat16

    def for_inference(self) -> None:
        self.encoder.resnet = FusedResNet(self.encoder.resnet)
        if self.folder and self.device.type == "cpu" and bfloat16_pays(self.options.shape):
            heads = read_card(self.folder).heads
            self.cuts = torch.tensor([(logit(head.threshold) - head.intercept) / head.slope for head in heads])

    def infer(self, encoded: Sequence[Tensors]) -> Tensors:
        """A close call is worked out again at full precision, so that no class or side depends on the CPU."""
        if self.cuts is not None:
            with in_bfloat16():
                outputs = super().infer(encoded)
            clear = (outputs["logits"] - self.cuts).abs() > CLOSE_CALL
            if "side" in outputs:  # Only a positive answer names a side.
                clear &= (outputs["logits"] < self.cuts) | (outputs["side"].abs()[:, None] > CLOSE_CALL)
            if clear.all():
                return outputs
        return super().infer(encoded)

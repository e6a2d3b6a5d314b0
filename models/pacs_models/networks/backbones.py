"""2D encoders, each from [samples, channels, x, y] to [samples, features]."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate

from pacs_models.errors import InputError
from pacs_models.monai_loading import load_monai


class SelfAttention(nn.Module):
    """Among the positions of a map, and added to it."""

    def __init__(self, features: int, heads: int) -> None:
        super().__init__()
        self.norm, self.attention = nn.LayerNorm(features), nn.MultiheadAttention(features, heads, batch_first=True)

    def forward(self, maps: Tensor) -> Tensor:
        tokens = self.norm(maps.flatten(2).mT)
        attended: Tensor = self.attention(tokens, tokens, tokens, need_weights=False)[0]
        return maps + attended.mT.reshape(maps.shape)


def resnet(channels: int, blocks: Sequence[int], width: int, *, bottleneck: bool, attention: bool) -> nn.Module:
    """With `attention`, self-attention follows each stage but the first."""
    load_monai()
    from monai.networks.nets import ResNet

    net: Any = ResNet(
        "bottleneck" if bottleneck else "basic",
        list(blocks),
        [width * 2**stage for stage in range(4)],
        spatial_dims=2,
        n_input_channels=channels,
        conv1_t_stride=2,
        feed_forward=False,
    )
    for stage, layer in enumerate((net.layer2, net.layer3, net.layer4) if attention else (), 1):
        features = width * 2**stage * (4 if bottleneck else 1)
        layer.append(SelfAttention(features, heads=features // width))
    return nn.Sequential(net)


def densenet(channels: int, blocks: Sequence[int], width: int) -> nn.Module:
    load_monai()
    from monai.networks.nets import DenseNet

    net = DenseNet(2, channels, 1, init_features=width, growth_rate=width // 2, block_config=blocks)
    return nn.Sequential(net.features, nn.ReLU(), nn.AdaptiveAvgPool2d(1), nn.Flatten())


class PretrainedBackbone(nn.Module):
    """A vision transformer from the hub or a folder, with its first layer widened from colours to contrasts."""

    def __init__(self, channels: int, base: str, saved: Path | None) -> None:
        from transformers import AutoConfig, AutoModel

        from pacs_models.networks.pretrained import fetch

        super().__init__()
        config = fetch(AutoConfig, saved or base, local_files_only=bool(saved))
        if not (hasattr(config, "num_channels") and hasattr(config, "image_size")):
            raise InputError(f"'{base}' is not a vision transformer. Name one with network.base.")
        config.num_channels = channels
        self.model = AutoModel.from_config(config, dtype=torch.float32)
        if not saved:
            own, weights = self.model.state_dict(), fetch(AutoModel, base, dtype=torch.float32).state_dict()
            for name, tensor in weights.items():
                if tensor.shape != own[name].shape:  # Equal channels then act as a grey picture did.
                    weights[name] = tensor.sum(1, keepdim=True).expand_as(own[name]) / channels
            self.model.load_state_dict(weights)

    def forward(self, image: Tensor) -> Tensor:
        image = interpolate(image, self.model.config.image_size, mode="bilinear")
        # Pictures were scaled to about ±1, and lesions reach a z-score of 3.
        features: Tensor = self.model(pixel_values=image / 3).pooler_output
        return features

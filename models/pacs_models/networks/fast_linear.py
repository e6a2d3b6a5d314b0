"""Faster linear layers for inference on a CPU, where they are nine tenths of a transformer's work."""

import torch
from torch import Tensor, nn
from torch.nn.functional import linear

SMALLEST = 256  # features; below this, converting the input costs more than it saves


def has_bfloat16() -> bool:
    """In hardware. Emulated, it is slower than float32."""
    capabilities = torch.cpu.get_capabilities()
    return torch.backends.mkldnn.is_available() and any(map(capabilities.get, ("avx512_bf16", "amx_bf16")))


class FastLinear(nn.Module):
    """Only the product is in bfloat16: sums, normalisation and attention stay in float32.

    Without bfloat16 it calls oneDNN in float32, which unlike MKL uses the widest vectors of any maker's CPU.
    """

    def __init__(self, layer: nn.Linear, bfloat16: bool) -> None:
        super().__init__()
        dtype = torch.bfloat16 if bfloat16 else torch.float32
        self.weight = nn.Parameter(layer.weight.to(dtype), requires_grad=False)
        self.bias = None if layer.bias is None else nn.Parameter(layer.bias.to(dtype), requires_grad=False)

    def forward(self, inputs: Tensor) -> Tensor:
        if self.weight.dtype == torch.float32 and inputs.is_cpu:
            return linear(inputs.to_mkldnn(), self.weight, self.bias).to_dense()
        return linear(inputs.to(self.weight.dtype), self.weight, self.bias).to(inputs.dtype)


def speed_up(encoder: nn.Module, bfloat16: bool | None = None) -> None:
    """In place, and for good: the encoder can no longer be trained. The names of its tensors stay the same."""
    if not next(encoder.parameters()).is_cpu or not torch.backends.mkldnn.is_available():
        return
    bfloat16 = has_bfloat16() if bfloat16 is None else bfloat16
    for parent in list(encoder.modules()):
        for name, layer in parent.named_children():
            if type(layer) is nn.Linear and min(layer.in_features, layer.out_features) >= SMALLEST:
                setattr(parent, name, FastLinear(layer, bfloat16))

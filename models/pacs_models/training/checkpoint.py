"""A run's state in one safetensors file, replaced whole."""

import os
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from pydantic import BaseModel
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from torch.optim import Optimizer

from pacs_models.networks.base import Network, Tensors

CHECKPOINT = "checkpoint.safetensors"


class Position(BaseModel):
    format: Literal[1] = 1
    run: str
    step: int = 0
    best_score: float | None = None
    stale: int = 0  # validations since the best


def changing_state(network: Network) -> Tensors:
    """A copy of what training changes: trained parameters, and buffers. A frozen base is left out."""
    trained = {name: parameter for name, parameter in network.named_parameters() if parameter.requires_grad}
    stored = network.state_dict().keys()
    buffers = {name: buffer for name, buffer in network.named_buffers() if name in stored}
    return {name: tensor.detach().to("cpu", copy=True).contiguous() for name, tensor in (trained | buffers).items()}


def read_position(path: Path) -> Position | None:
    if not path.is_file():
        return None
    with safe_open(path, "pt") as file:
        return Position.model_validate_json(file.metadata()["position"])


def write_checkpoint(
    path: Path, position: Position, network: Network, optimisers: Sequence[Optimizer], best: Tensors
) -> None:
    groups = {"network": changing_state(network), "best": best}
    for number, optimiser in enumerate(optimisers):
        for index, state in optimiser.state_dict()["state"].items():
            groups[f"optimiser {number} {index}"] = state
    tensors = {f"{group}/{name}": tensor.contiguous() for group in groups for name, tensor in groups[group].items()}
    partial = path.with_suffix(".partial")
    path.parent.mkdir(parents=True, exist_ok=True)
    save_file(tensors, partial, {"position": position.model_dump_json()})
    with partial.open("rb") as file:
        os.fsync(file.fileno())
    partial.replace(path)


def restore(path: Path, network: Network, optimisers: Sequence[Optimizer]) -> Tensors:
    """Puts the network and the optimisers back as they were, and returns the best state so far."""
    groups: dict[str, Tensors] = defaultdict(dict)
    for key, tensor in load_file(path).items():
        group, name = key.split("/", 1)
        groups[group][name] = tensor.clone()
    network.load_state_dict(groups["network"], strict=False)
    for number, optimiser in enumerate(optimisers):
        state = {int(group.split()[2]): groups[group] for group in groups if group.startswith(f"optimiser {number} ")}
        optimiser.load_state_dict(optimiser.state_dict() | {"state": state})
    return groups["best"]

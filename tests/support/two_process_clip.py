"""One contrastive training step through the real loop, alone or as one process of a group."""

import os
import sys
from pathlib import Path

import torch
from rich.console import Console
from safetensors.torch import save_file

from pacs_models.networks.concept_pretraining import ClipConceptOptions, ClipConcepts
from pacs_models.recipes import TrainingSettings
from pacs_models.training.loop import Loop
from pacs_models.training.processes import make_accelerator

LOSSES = ("paper", "infonce")


class Steady(ClipConcepts):
    """Batch norm and the variational noise depend on how a batch is shared out, so they stay as in evaluation."""

    def train(self, mode=True):
        return super().train(False)

    def encode_example(self, number):
        generator = torch.Generator().manual_seed(number)
        return {
            "image": torch.rand(1, 8, 8, 8, generator=generator) ** (number + 1),
            "report": torch.rand(6, generator=generator).round(),
        }

    def contrast(self, images, reports):
        loss = super().contrast(images, reports)
        self.contrast_loss = loss.detach()
        return loss


def step(loss, checkpoint):
    """The loss, and every gradient: plain SGD at a rate of 1 moves a weight by just that."""
    torch.manual_seed(0)
    sizes = {"spacing": 1, "crop": (8, 8, 8), "width": 2, "coarse": True, "concepts": 6, "projection": 8}
    network = Steady(ClipConceptOptions(roles=("cta",), loss=loss, **sizes), ())
    before = {name: parameter.detach().clone() for name, parameter in network.named_parameters()}
    settings = TrainingSettings(epochs=1, batch_size=8, optimiser="sgd", learning_rate=1, betas=(0, 0))
    Loop(network, settings, make_accelerator(settings), 0).fit(range(8), (), checkpoint, "", Console(quiet=True))
    moved = {name: before[name] - parameter.detach() for name, parameter in network.named_parameters()}
    return moved | {"loss": network.contrast_loss}


if __name__ == "__main__":
    folder, rank = Path(sys.argv[1]), int(os.environ["RANK"])
    for name in LOSSES:
        save_file(step(name, folder / f"{name}.checkpoint"), folder / f"{name}-{rank}.safetensors")

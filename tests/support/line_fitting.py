"""The smallest network that the loop can train. As a script it is one of several processes that train it."""

import atexit
import json
import os
import sys
from pathlib import Path

import torch
from rich.console import Console

from pacs_models.networks.base import Network
from pacs_models.recipes import TrainingSettings
from pacs_models.training.loop import Loop
from pacs_models.training.processes import make_accelerator


class Line(Network):
    """Its examples are plain numbers."""

    def __init__(self):
        super().__init__(None, [])
        torch.manual_seed(0)
        self.layer = torch.nn.Linear(1, 1)

    def encode_example(self, example):
        return {"x": torch.tensor([example / 10])}

    def errors(self, batch):
        return (self.layer(batch["x"]) - (3 * batch["x"] + 1)).square()[:, 0]

    def loss(self, batch, phase):
        return self.errors(batch).mean()

    def validation_outputs(self, batch):
        return {"loss": self.errors(batch)}


def fit(network, folder, **settings):
    """Returns the validation score."""
    usual = {"epochs": 3, "batch_size": 4, "optimiser": "sgd", "learning_rate": 0.05, "mixed_precision": False}
    settings = TrainingSettings(**usual | settings)
    loop = Loop(network, settings, make_accelerator(settings), seed=0)
    return loop.fit(range(16), range(16, 21), folder / "checkpoint.safetensors", "run", Console(quiet=True))


if __name__ == "__main__":
    line, folder = Line(), Path(sys.argv[1])
    score = fit(line, folder)
    atexit._run_exitfuncs()
    threads = [path.read_text().strip() for path in Path("/proc/self/task").glob("*/comm")]
    found = {"weight": line.layer.weight.item(), "score": score, "threads": threads}
    (folder / f"{os.environ['RANK']}.json").write_text(json.dumps(found))

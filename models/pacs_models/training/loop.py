"""The training loop, the same for every network and any number of processes."""

import math
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

import numpy as np
import torch
from accelerate import Accelerator
from rich.console import Console
from rich.progress import Progress
from torch import nn
from torch.optim import Optimizer

from pacs_models.errors import InputError
from pacs_models.networks.base import Example, Network, Tensors
from pacs_models.recipes import TrainingSettings
from pacs_models.training.batches import Encoded, Key, Plan
from pacs_models.training.checkpoint import Position, changing_state, read_position, restore, write_checkpoint

SAVING_SHARE = 0.03  # Every epoch ends in a checkpoint, unless they would take more of the time than this.
MOST_WORKERS = 12


def rate_factor(settings: TrainingSettings, step: int, steps: int) -> float:
    warmup = int(settings.warmup * steps)
    if step < warmup:
        return (step + 1) / warmup
    left = 1 - (step - warmup) / (steps - warmup)
    factors = {"constant": 1, "linear": left, "polynomial": left**0.9, "cosine": (1 - math.cos(math.pi * left)) / 2}
    return float(factors[settings.schedule])


class Loop:
    """Gradients are averaged here, not by a DistributedDataParallel wrapper, which cannot follow a loss that
    reaches only some parameters (a GAN's phases) or that is not the module's `forward`."""

    def __init__(self, network: Network, settings: TrainingSettings, accelerator: Accelerator, seed: int) -> None:
        self.network, self.settings, self.accelerator, self.seed = network, settings, accelerator, seed
        network.to(accelerator.device)
        cores = len(os.sched_getaffinity(0)) // int(os.environ.get("LOCAL_WORLD_SIZE", 1))
        workers = min(cores, MOST_WORKERS) if accelerator.device.type == "cuda" and network.roles else 0
        self.workers = workers if settings.workers is None else settings.workers

    def fit(
        self, train: Sequence[Example], validation: Sequence[Example], checkpoint: Path, run: str, console: Console
    ) -> float | None:
        """Train, going on from the checkpoint if there is one. Returns the validation score of the state kept."""
        settings, accelerator = self.settings, self.accelerator
        plan = Plan(
            len(train),
            settings.batch_size,
            settings.accumulation,
            self.seed,
            accelerator.process_index,
            accelerator.num_processes,
        )
        steps = settings.epochs * plan.steps_per_epoch
        steps = min(steps, settings.max_steps or steps)
        phases = self.network.phases()
        optimisers = [accelerator.prepare(self._optimiser(parameters)) for parameters in phases.values()]
        position = read_position(checkpoint) or Position(run=run)
        best = restore(checkpoint, self.network, optimisers) if position.step else {}
        if position.step:
            console.print(f"Resuming at step {position.step} of {steps}.")
        batches = self.encoded(train).batches(plan.keys(position.step, steps))
        held_out = self.encoded(validation)
        losses, saved_at, saving_took = [], time.monotonic(), 0.0
        with closing(batches), Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
            bar = progress.add_task("Training", total=steps, completed=position.step)
            while position.step < steps and position.stale < (settings.patience or math.inf):
                try:
                    losses.append(self._step(batches, phases, optimisers, position.step, steps))
                except torch.OutOfMemoryError as error:
                    advice = "Lower training.batch_size, and raise training.accumulation to match."
                    raise InputError(f"The GPU has too little free memory. {advice}") from error
                position.step += 1
                progress.advance(bar)
                epoch, within = divmod(position.step, plan.steps_per_epoch)
                if position.step == steps or (not within and epoch % settings.validate_every == 0):
                    line = f"Epoch {epoch + bool(within)}/{math.ceil(steps / plan.steps_per_epoch)}"
                    line += f": loss {np.mean(losses):.4f}"
                    losses.clear()
                    if validation:
                        score = self.network.validation_score(self.outputs(held_out))
                        line += f", validation {score:.4f}"
                        position.stale += 1
                        improved = score < (math.inf if position.best_score is None else position.best_score)
                        if improved or settings.keep == "last":
                            position.best_score, position.stale = score, 0
                            best = changing_state(self.network) if settings.keep == "best" else {}
                    console.print(line)
                now = time.monotonic()
                wait = min(settings.checkpoint_seconds, math.inf if within else saving_took / SAVING_SHARE)
                if accelerator.is_main_process and now - saved_at >= wait:
                    write_checkpoint(checkpoint, position, self.network, optimisers, best)
                    saved_at = time.monotonic()
                    saving_took = saved_at - now
                    if within and not console.is_terminal:
                        console.print(f"Step {position.step}/{steps}")
        self.network.load_state_dict(best, strict=False)
        self.network.zero_grad()
        self.network.eval()
        return position.best_score

    def encoded(self, examples: Sequence[Example]) -> Encoded:
        return Encoded(self.network, examples, self.seed, self.workers)

    @torch.no_grad()
    def outputs(self, examples: Encoded, *, as_served: bool = False) -> Tensors:
        """The network's validation outputs for all examples, in order, on every process."""
        accelerator = self.accelerator
        self.network.eval()
        share = math.ceil(len(examples) / accelerator.num_processes)
        mine: list[Key] = [((accelerator.process_index * share + at) % len(examples), None) for at in range(share)]
        size = max(self.settings.batch_size // accelerator.num_processes, 1)
        with self.network.in_float32() if as_served else accelerator.autocast():
            batches = examples.batches([mine[start : start + size] for start in range(0, share, size)])
            parts = [self.network.validation_outputs(batch) for batch in batches]
        joined = {key: torch.cat([part[key] for part in parts]) for key in parts[0]}
        return {key: accelerator.gather(tensor)[: len(examples)].float().cpu() for key, tensor in joined.items()}

    def _step(
        self,
        batches: Iterator[Tensors],
        phases: dict[str, list[nn.Parameter]],
        optimisers: Sequence[Optimizer],
        step: int,
        steps: int,
    ) -> float:
        settings, accelerator = self.settings, self.accelerator
        self.network.train()
        group = [next(batches) for _ in range(settings.accumulation)]
        torch.manual_seed(np.random.SeedSequence([self.seed, step, accelerator.process_index]).generate_state(1)[0])
        total = torch.zeros((), device=accelerator.device)
        for (phase, parameters), optimiser in zip(phases.items(), optimisers, strict=True):
            optimiser.zero_grad()
            for batch in group:
                with accelerator.autocast():
                    loss = self.network.loss(batch, phase) / len(group)
                accelerator.backward(loss)
                total += loss.detach()
            self._average_gradients(parameters)
            if settings.clip_norm:
                accelerator.unscale_gradients(optimiser)
                nn.utils.clip_grad_norm_(parameters, settings.clip_norm)
            for settings_of_group in optimiser.param_groups:
                settings_of_group["lr"] = settings.learning_rate * rate_factor(settings, step, steps)
            optimiser.step()
        mean = float(accelerator.reduce(total, "mean"))
        if not math.isfinite(mean):
            raise InputError(f"The loss is not a number at step {step + 1}. Try a lower training.learning_rate.")
        return mean

    def _average_gradients(self, parameters: list[nn.Parameter]) -> None:
        if self.accelerator.num_processes == 1:
            return
        flat = torch.cat([(torch.zeros_like(p) if p.grad is None else p.grad).flatten() for p in parameters])
        means = self.accelerator.reduce(flat, "mean").split([parameter.numel() for parameter in parameters])
        for parameter, mean in zip(parameters, means, strict=True):
            parameter.grad = torch.empty_like(parameter).copy_(mean.view(parameter.shape))

    def _optimiser(self, parameters: list[nn.Parameter]) -> Optimizer:
        rate, betas, decay = self.settings.learning_rate, self.settings.betas, self.settings.weight_decay
        if self.settings.optimiser == "sgd":
            return torch.optim.SGD(parameters, rate, momentum=betas[0], nesterov=betas[0] > 0, weight_decay=decay)
        adam = torch.optim.AdamW if self.settings.optimiser == "adamw" else torch.optim.Adam
        return adam(parameters, rate, betas, weight_decay=decay, fused=True)

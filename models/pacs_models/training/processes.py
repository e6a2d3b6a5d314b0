"""This process's place among those that train together, and its device."""

import atexit

import torch

# Its functions take the open process group as a default argument. Were it first imported later, as the optimisers
# do, they would keep the group alive past `_leave_group`.
import torch.distributed.nn
from accelerate import Accelerator, AutocastKwargs

from pacs_models.recipes import TrainingSettings


def make_accelerator(settings: TrainingSettings) -> Accelerator:
    """A process can name one precision only, so a recipe that wants none switches autocast off."""
    if not torch.cuda.is_available():
        return Accelerator(cpu=True, mixed_precision="no")
    half = "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "fp16"
    return Accelerator(mixed_precision=half, kwargs_handlers=[AutocastKwargs(enabled=settings.mixed_precision)])


@atexit.register
def _leave_group() -> None:
    """Gloo's threads abort the process if they free a tensor while Python shuts down.

    An NCCL group stays open: closing one can wait for ever on a process that has failed.
    """
    if torch.distributed.is_initialized() and torch.distributed.get_backend() == "gloo":
        torch.distributed.destroy_process_group()

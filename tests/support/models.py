"""Models that are really trained, on phantoms, in seconds and offline. Each is trained once per run, then copied."""

import atexit
import functools
import shutil
import tempfile
from pathlib import Path

from pacs_models.imaging.grid import Grid
from pacs_models.phantoms.cohort import write_cohort
from pacs_models.recipes import load_recipe
from pacs_models.tables import read_table, write_table
from pacs_models.training.train import train

TINY_GRID = Grid((20, 24, 20), 8.0)
TINY_RESNET = {
    "network.width": 4,
    "network.spacing": 8,
    "network.crop": [160, 192, 160],
    "training.epochs": 4,
    "training.batch_size": 8,
    "training.learning_rate": 3e-3,
}


def _scratch():
    folder = Path(tempfile.mkdtemp(prefix="tiny-model-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


@functools.cache
def cohort(kind, count, languages=("en",), demo=True):
    """A phantom dataset's table, shared by the run: do not write to it. With `demo` off it does not say synthetic."""
    table = write_cohort(_scratch(), kind, count, 0, TINY_GRID, languages=languages)
    if not demo:
        write_table(table, [row | {"synthetic": 0} for row in read_table(table).rows])
    return table


@functools.cache
def _report_model(tasks, languages, demo):
    folder = _scratch()
    recipe = load_recipe("report-tiny", {"training.epochs": 6})
    train(recipe, cohort("reports", 240, languages, demo), tasks, folder, quiet=True)
    return folder


@functools.cache
def _image_model(task, roles, optional_roles, demo):
    folder = _scratch()
    kind, name = ("cta", "lvo-sc") if "cta" in roles else ("mri", "mri-resnet3d")
    recipe = load_recipe(name, TINY_RESNET | {"network.roles": roles, "network.optional_roles": optional_roles})
    train(recipe, cohort(kind, 40, demo=demo), [task], folder, quiet=True)
    return folder


def tiny_report_model(folder, task="idh", *, tasks=(), languages=("en",), demo=True):
    """Returns the model folder."""
    return shutil.copytree(_report_model(tuple(tasks) or (task,), tuple(languages), demo), folder, dirs_exist_ok=True)


def tiny_image_model(folder, task="idh", roles=None, *, optional_roles=(), demo=True):
    """Returns the model folder. It reads any grid. So little training makes it no judge: assert on no label."""
    roles = tuple(roles or (("cta",) if task == "lvo" else ("t1", "t1c", "t2", "flair")))
    return shutil.copytree(_image_model(task, roles, tuple(optional_roles), demo), folder, dirs_exist_ok=True)

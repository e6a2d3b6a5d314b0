"""Every built-in recipe at full size on a GPU. `report-llm` needs 40 GB of it, and 35 GB of disk."""

import gc
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager, suppress
from unittest.mock import patch

import numpy as np
import pytest
import torch

from pacs_models.card import read_card
from pacs_models.concept_qa.fine_tune import SETTINGS, fine_tune
from pacs_models.concept_qa.network import SpanReader
from pacs_models.concept_qa.span_labels import read_span_labels
from pacs_models.dataset import read_dataset
from pacs_models.model import load_model
from pacs_models.networks.brain_box import BrainBox
from pacs_models.pretraining.scoring import Embedder
from pacs_models.pretraining.stages import STAGE1, train_in_stages
from pacs_models.recipes import built_in_recipes, load_recipe
from pacs_models.splits import Splits
from pacs_models.training.loop import Loop
from pacs_models.training.train import train
from tests.support import spans
from tests.support.full_size import full_size, kind_and_tasks, stand_in
from tests.support.models import cohort

pytestmark = [pytest.mark.acceptance, pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")]
__test__ = torch.cuda.is_available() or not os.environ.get("CI")  # There a skip counts as a failure.


@pytest.fixture(autouse=True)
def memory_given_back():
    yield
    gc.collect()
    torch.cuda.empty_cache()


@contextmanager
def without_gpu():
    with patch("torch.cuda.is_available", return_value=False):
        yield


@torch.no_grad()
def answers(folder, samples):
    """Probabilities, or for an aid as many of its voxels as a CPU makes in seconds."""
    gpu = torch.cuda.is_available()
    model = load_model(folder, fast=gpu)
    network, images = model.network, samples[0].images
    assert network.device.type == ("cuda" if gpu else "cpu")
    if not model.card.makes:
        assert not gpu or any(not findings[0].abstained for findings in model.predict(samples))
        return model.probabilities(samples)
    mask = model.card.makes == "mask"
    assert not gpu or (network.segment if mask else network.synthesise)(images).shape == images.grid.shape
    image = BrainBox.of(images, network.options).volumes().to(network.device)
    made = network._probability(image[None, :, 24:64, 24:64, 24:64]) if mask else network._made(image[..., 40:44])
    return made.cpu().numpy()


def assert_same_on_both(folder, dataset, tolerance):
    samples = [dataset.sample(row, read_card(folder).roles) for row in dataset.rows[:2]]
    on_gpu = answers(folder, samples)
    with without_gpu():
        difference = np.abs(answers(folder, samples) - on_gpu).max()
    print(f"GPU and CPU differ by {difference:.1e}")
    assert difference < tolerance


@pytest.mark.parametrize("name", built_in_recipes())
def test_recipe_trains_resumes_and_answers_as_on_a_cpu(name, tmp_path, monkeypatch):
    if name == "report-llm" and torch.cuda.mem_get_info()[1] < 39e9:
        pytest.skip("needs a larger GPU")
    kind, tasks = kind_and_tasks(name)
    dataset = read_dataset(cohort(kind, 40))
    recipe = full_size(name, {"training.max_steps": 3, "training.checkpoint_seconds": 0})
    splits = Splits(dataset.rows[:24], dataset.rows[24:36], dataset.rows[36:]) if tasks else None
    steps, step = [], Loop._step

    def interrupted_once_a_stage(loop, batches, phases, optimisers, number, count):
        steps.append(number)
        if number == 2 and steps[-2] == 1:
            raise KeyboardInterrupt
        return step(loop, batches, phases, optimisers, number, count)

    monkeypatch.setattr(Loop, "_step", interrupted_once_a_stage)
    for _ in range(3):
        with suppress(KeyboardInterrupt):
            train_in_stages(recipe, dataset, tasks, tmp_path, pairs=dataset, splits=splits, quiet=True)
    assert steps == [0, 1, 2, 2] * (0 if recipe.architecture == "report-linear" else 2 if recipe.stage1 else 1)
    if recipe.stage1 and recipe.stage1.architecture != "concept-classifier":
        few = dataset.subset(dataset.rows[:2])
        on_gpu = Embedder(tmp_path / STAGE1).similarities(few)
        with without_gpu():
            torch.testing.assert_close(Embedder(tmp_path / STAGE1).similarities(few), on_gpu, atol=0.01, rtol=0)
    assert_same_on_both(tmp_path, dataset, 0.02)
    shutil.rmtree(tmp_path)


@pytest.mark.parametrize("name", ["report", "report-tiny", "lvo", "mri-resnet2d"])
def test_model_trained_on_a_cpu_answers_the_same_on_a_gpu(name, tmp_path):
    kind, tasks = kind_and_tasks(name)
    recipe = full_size(name, {"training.max_steps": 2, "training.batch_size": 2})
    (tmp_path / "recipe.yaml").write_text(recipe.model_dump_json())
    command = ["train", tmp_path / "recipe.yaml", "--data", cohort(kind, 40), "--task", *tasks, "--out", tmp_path / "m"]
    subprocess.run(
        [sys.executable, "-m", "pacs_bridge", *command], env=os.environ | {"CUDA_VISIBLE_DEVICES": ""}, check=True
    )
    assert_same_on_both(tmp_path / "m", read_dataset(cohort(kind, 40)), 0.02)


def test_one_process_trains_with_and_without_mixed_precision(tmp_path):
    recipes = [
        load_recipe("report-tiny", {"training.epochs": 1, "training.mixed_precision": on}) for on in (True, False)
    ]
    mixed, plain = (train(one, cohort("reports", 40), ["idh"], tmp_path, overwrite=True, quiet=True) for one in recipes)
    assert mixed.version != plain.version and mixed.validation_score == pytest.approx(plain.validation_score, abs=0.02)


def test_concept_extractor_is_tuned_on_a_gpu_and_reads_the_same_on_a_cpu(tmp_path):
    labels = spans.write_labels(tmp_path / "spans.csv", spans.sentences(40, 0))
    card = fine_tune(labels, tmp_path / "out", stand_in("concept-qa"), SETTINGS.model_copy(update={"max_steps": 5}))
    reader = SpanReader(tmp_path / "out").eval()
    batch = reader.collate([reader.encode_example(example) for example in read_span_labels(labels)[:8]])
    with torch.no_grad():
        on_cpu, on_gpu = (reader.to(device)(reader.to_device(batch)).cpu() for device in ("cpu", "cuda"))
    assert card.validation_loss > 0
    torch.testing.assert_close(on_gpu, on_cpu, atol=1e-3, rtol=0)

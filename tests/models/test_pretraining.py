from dataclasses import replace

import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from typer.testing import CliRunner

from pacs_bridge.cli.pretrain import app
from pacs_models.dataset import read_dataset
from pacs_models.errors import InputError
from pacs_models.model import load_model
from pacs_models.networks.base import WEIGHTS, Example
from pacs_models.networks.paired import Contrastive
from pacs_models.phantoms.cohort import write_cohort
from pacs_models.pretraining.losses import recall_at
from pacs_models.pretraining.scoring import Embedder
from pacs_models.pretraining.stages import STAGE1, held_out, pretrain, stage1_recipe, train_in_stages
from pacs_models.recipes import load_recipe
from pacs_models.seen import read_seen
from pacs_models.splits import split
from pacs_models.tables import read_table
from pacs_models.training.train import train
from tests.support.models import cohort
from tests.support.pretrained import tiny_encoder

SMALL = ["network.spacing=12", "network.width=2", "network.coarse=true", "training.epochs=1"]


@pytest.fixture(scope="module")
def ctas():
    return read_dataset(cohort("cta", 40))


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    base = tiny_encoder(tmp_path_factory.mktemp("encoder"))

    def recipe(name, *settings):
        reads_text = load_recipe(name).stage1.architecture == "clip-text"
        return load_recipe(name, [*SMALL, *[f"stage1.network.base={base}"] * reads_text, *settings])

    return recipe


@pytest.mark.parametrize("name", ["lvo-smc", "lvo-ssc", "lvo-sscm"])
def test_papers_recipes_differ_only_in_stage_1(name):
    recipe, baseline = load_recipe(name), load_recipe("lvo-sc")
    for part in ("architecture", "network", "training", "split"):
        assert getattr(recipe, part) == getattr(baseline, part)
    first, second = stage1_recipe(recipe).training, recipe.training
    assert (first.learning_rate, second.learning_rate) == (1e-4, 1e-5)
    assert {(each.optimiser, each.batch_size, each.epochs, each.keep) for each in (first, second)} == {
        ("adam", 14, 100, "best")
    }


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("lvo-smc", []),
        ("lvo-ssc", []),
        ("lvo-sscm", []),
        ("lvo", ["stage1.network.frozen=true"]),
        ("lvo-vit", ["network.patch=4", "network.layers=1"]),
        ("mri-ssc", []),
    ],
)
def test_stage_2_starts_from_a_stage_1_that_never_saw_its_held_out_patients(name, settings, small, ctas, tmp_path):
    dataset, task = (read_dataset(cohort("mri", 40)), "idh") if name == "mri-ssc" else (ctas, "lvo")
    recipe = small(name, *settings, "training.epochs=0", "stage1.training.epochs=1")
    card = train_in_stages(recipe, dataset, [task], tmp_path, pairs=dataset, quiet=True)
    first, second = (load_file(folder / WEIGHTS) for folder in (tmp_path / STAGE1, tmp_path))
    encoder = [key for key in second if key.startswith("encoder.")]
    assert encoder and all(torch.equal(first[key], second[key]) for key in encoder)
    splits, seen = split(dataset.rows), read_seen(tmp_path / STAGE1)
    assert all(row.patient in seen for row in splits.train) and not any(each in seen for each in held_out(splits))
    assert card.demo and card.heads[0].performance.cases == len(splits.test)
    assert load_model(tmp_path / STAGE1).card.heads == ()


def test_unlabelled_rows_all_take_part_in_stage_1(small, ctas, tmp_path):
    test = split(ctas.rows).test
    blank = ctas.subset(replace(row, cells=row.cells | {"lvo": ""}) if row in test else row for row in ctas.rows)
    train_in_stages(small("lvo-smc"), blank, ["lvo"], tmp_path, quiet=True)
    assert all(row.patient in read_seen(tmp_path / STAGE1) for row in test)


def test_pretrained_recipe_is_never_trained_from_random_weights(small, ctas, tmp_path):
    with pytest.raises(InputError, match="needs its stage 1"):
        train(small("lvo-ssc"), ctas, ["lvo"], tmp_path)
    with pytest.raises(InputError, match="has no text"):
        train_in_stages(small("lvo-ssc"), ctas.subset(replace(row, text=None) for row in ctas.rows), ["lvo"], tmp_path)
    with pytest.raises(InputError, match="has no stage 1"):
        pretrain("lvo-sc", ctas, tmp_path)


@pytest.mark.parametrize("name", ["lvo-ssc", "lvo-sscm"])
def test_flipped_volume_comes_with_a_flipped_report(name, small, ctas, tmp_path):
    pretrain(small(name, "network.mirror=true", "training.epochs=0"), ctas, tmp_path, leave_out=(), quiet=True)
    network = load_model(tmp_path).network
    left, right = (f"IMPRESSION: Occlusion of the {side} M1 segment." for side in ("left", "right"))
    encoded = network.encode_example(Example(ctas, replace(ctas.rows[0], text=left), (), ("cta",)))
    assert not torch.equal(*(network.encode_report(text).nan_to_num() for text in (left, right)))
    flips = set()
    for seed in range(8):
        varied = network.augment(encoded, np.random.default_rng(seed))
        flips.add(flipped := not torch.equal(varied["image"], encoded["image"]))
        assert torch.equal(varied["image"], encoded["image"].flip(1) if flipped else encoded["image"])
        torch.testing.assert_close(varied["report"], network.encode_report(right if flipped else left), equal_nan=True)
    assert flips == {False, True}


def test_interrupted_stage_1_resumes_to_the_same_weights(small, ctas, tmp_path, monkeypatch):
    recipe = small("lvo-ssc", "training.epochs=2", "training.checkpoint_seconds=0")
    unbroken = pretrain(recipe, ctas, tmp_path / "unbroken", quiet=True)
    steps, loss = [], Contrastive.loss

    def failing_once(network, batch, phase):
        steps.append(None)
        if len(steps) == 3:
            raise KeyboardInterrupt
        return loss(network, batch, phase)

    monkeypatch.setattr(Contrastive, "loss", failing_once)
    with pytest.raises(KeyboardInterrupt):
        pretrain(recipe, ctas, tmp_path / "broken", quiet=True)
    assert pretrain(recipe, ctas, tmp_path / "broken", quiet=True).version == unbroken.version
    assert len(steps) == 4 + 1


def test_commands_pretrain_without_future_test_patients_then_score_prompts(ctas, tmp_path):
    def run(*arguments):
        return CliRunner().invoke(app, [*map(str, arguments), "--data", str(ctas.path)])

    model, scores = tmp_path / "model", tmp_path / "scores.csv"
    assert "DEMO" in run("pretrain", "lvo-tiny", "--out", model, *(f"--set={each}" for each in SMALL)).output
    unseen = held_out(split(ctas.rows))
    assert not any(patient in read_seen(model) for patient in unseen)
    scoring = ["zero-shot", model, "--out", scores, "--task", "lvo", "--negative", "No occlusion.", "--positive"]
    assert f"on the {len(unseen)} labelled rows" in run(*scoring, "Occlusion of the left M1.").output
    assert len({row["score"] for row in read_table(scores).rows}) > 30
    assert "nothing that it knows" in str(run(*scoring, "A lovely day.").exception)


@pytest.mark.acceptance
def test_retrieval_is_far_above_chance_with_true_pairs_and_at_chance_with_shuffled_ones(tmp_path):
    dataset = read_dataset(write_cohort(tmp_path / "cohort", "cta", 500, seed=7))
    pairs, fresh = dataset.subset(dataset.rows[:350]), dataset.subset(dataset.rows[350:])
    texts = np.random.default_rng(0).permutation([row.text for row in pairs.rows]).tolist()
    shuffled = pairs.subset(replace(row, text=text) for row, text in zip(pairs.rows, texts, strict=True))
    recalls = {}
    for name, table in (("true", pairs), ("shuffled", shuffled)):
        pretrain(load_recipe("lvo-tiny", ["training.epochs=8"]), table, tmp_path / name, leave_out=(), quiet=True)
        recalls[name] = recall_at(Embedder(tmp_path / name).similarities(fresh), 10)
    chance = 10 / len(fresh.rows)
    assert recalls["true"] > 2.5 * chance and recalls["shuffled"] < 2 * chance, recalls

"""Really trained models, through the commands."""

import json

import pytest
from typer.testing import CliRunner

from pacs_apps.phantom_study import write_study
from pacs_bridge.cli import analyze, evaluate, predict, segment
from pacs_models.dataset import read_dataset
from pacs_models.errors import InputError
from pacs_models.phantoms.mri import mri_phantom
from pacs_models.tables import read_table, write_table
from tests.support.models import cohort
from tests.support.mri import CLASSIFIERS, tiny
from tests.support.validators import assert_valid, sr_text

pytestmark = pytest.mark.acceptance


def command(module, *arguments):
    return CliRunner().invoke(module.app, list(map(str, arguments)), catch_exceptions=False).stdout


def test_every_recipe_yields_a_valid_sr_from_a_study_with_no_flair_and_no_report(tmp_path):
    write_study(tmp_path / "study", mri_phantom(2, roles=("t1", "t1c", "t2")).volumes)
    folders = [
        tiny("mri-segmenter"),
        tiny("mri-pgan"),
        *(tiny(name, "idh", training__epochs=1) for name in CLASSIFIERS),
    ]
    said = command(analyze, tmp_path / "study", *(f"--model={folder}" for folder in folders), "--out", tmp_path)
    assert said.count("(predicted)") == len(CLASSIFIERS) + 1 and "The FLAIR was synthetic." in said
    text = sr_text(tmp_path / "sr.dcm")
    assert all(f"Algorithm Name: {name}" in text for name in (*CLASSIFIERS, "mri-segmenter"))
    assert "DEMO" in text and "A synthetic FLAIR" in text and "; Dice 0." in text
    assert_valid(*(tmp_path / name for name in ("sr.dcm", "seg.dcm", "summary.dcm")))


@pytest.fixture
def unmasked():
    """Rows that no model has seen, with no mask, and not marked synthetic."""
    table = cohort("mri", 48)
    path = table.with_name("unmasked.csv")
    write_table(path, [row | {"mask": "", "synthetic": ""} for row in read_table(table).rows[40:]])
    yield path
    path.unlink()


def test_segment_makes_a_dataset_with_masks_that_descends_from_a_demo_model(unmasked, tmp_path):
    command(segment, tiny("mri-segmenter"), "--data", unmasked, "--out", tmp_path)
    made = read_dataset(tmp_path)
    drawn = [row for row in made.rows if row.mask]
    assert len(made.rows) == 8 and len(drawn) >= 6 and all(row.synthetic and row.text for row in drawn)
    truth = read_dataset(cohort("mri", 48))
    [original] = (row for row in truth.rows if row.id == drawn[0].id)
    assert (made.sample(drawn[0], ["t2"]).mask & truth.sample(original, ["t2"]).mask).any()


def test_predict_and_evaluate_take_a_segmenter(unmasked, tmp_path):
    common = (tiny("mri-resnet2d", "idh"), "--data", unmasked, "--aid", tiny("mri-segmenter"), "--out")
    command(predict, *common, tmp_path / "findings.csv")
    answered = sum(bool(row["label"]) for row in read_table(tmp_path / "findings.csv").rows)
    result = json.loads(command(evaluate, "evaluate", *common, tmp_path, "--json"))
    assert answered == 8 - result["tasks"][0]["abstained"] >= 5 and "mri-segmenter" in result["notes"][0]


def test_compare_fills_a_removed_contrast_with_a_synthesiser_that_has_not_seen_the_test_rows(tmp_path):
    recipes = ("plain=mri-resnet3d", "dropout=mri-resnet3d", "--set=dropout:network.contrast_dropout=0.3")
    small = (f"--set={setting}" for setting in ("network.width=4", "network.spacing=8", "training.epochs=1"))
    common = (*recipes, *small, "--data", cohort("mri", 48), "--task=idh", "--seeds=1", "--without=flair")
    arguments = ("compare", *common, "--aid", tiny("mri-pgan"), "--out", tmp_path, "--json")
    complete, lacking = json.loads(command(evaluate, *arguments))["experiments"]
    assert lacking["without"] == ["flair"] and lacking["scored"] == complete["scored"] > 0
    with pytest.raises(InputError, match="has seen test patients"):
        command(evaluate, *arguments, "--set=split.key=another")

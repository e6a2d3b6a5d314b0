import json
import shutil
from dataclasses import replace

import pytest
from typer.testing import CliRunner

from pacs_bridge.cli.evaluate import app
from pacs_models.dataset import read_dataset
from pacs_models.errors import InputError
from pacs_models.evaluation.compare import compare
from pacs_models.evaluation.contrasts import parse_contrasts, without
from pacs_models.evaluation.evaluate import evaluate
from pacs_models.evaluation.plan import make_plan, named_recipes
from pacs_models.evaluation.results import Comparison
from pacs_models.evaluation.timing import time_model
from pacs_models.model import load_model
from pacs_models.pretraining import stages
from pacs_models.sample import Sample
from pacs_models.seen import read_seen
from pacs_models.tables import read_table, write_table
from pacs_models.tasks import load_task
from pacs_models.text.sections import classifier_text
from tests.support.models import cohort

IDH = [load_task("idh")]
SMALL = ["network.width=2", "network.spacing=8", "training.max_steps=1"]


def copy_of(kind, count, folder):
    """Every fourth row is from the site South, and the second has no report."""
    table = shutil.copytree(cohort(kind, count).parent, folder, dirs_exist_ok=True) / "dataset.csv"
    rows = [row | {"site": "North" if n % 4 else "South"} for n, row in enumerate(read_table(table).rows)]
    rows[1]["text"] = ""
    write_table(table, [row | {"senior": row.get("idh")} for row in rows])
    return read_dataset(table)


@pytest.fixture(scope="module")
def mri(tmp_path_factory):
    return copy_of("mri", 40, tmp_path_factory.mktemp("mri"))


@pytest.fixture(scope="module")
def run(mri, tmp_path_factory):
    out = tmp_path_factory.mktemp("out")
    command = "compare report-tfidf images=mri-resnet3d --task idh --seeds 2 --without FLAIR --outside site=south"
    options = ["--data", str(mri.path), "--out", str(out), *(f"--set=images:{one}" for one in SMALL)]
    done = CliRunner().invoke(app, [*command.split(), *options, "--timing", "--reader=senior"], catch_exceptions=False)
    return out, Comparison.model_validate_json((out / "comparison.json").read_bytes()), done.stdout


def test_report_and_image_models_train_and_are_scored_on_the_same_patients(run, mri):
    out, result, _ = run
    seen = [
        [row.id for row in mri.rows if row.patient in patients]
        for patients in map(read_seen, out.glob("models/*/seed-*"))
    ]
    assert len(seen) == 4
    assert all(one == seen[0] for one in seen)
    assert len(seen[0]) == result.split["train"] + result.split["validation"]
    assert not {row.id for row in mri.rows if row.cells["site"] == "South" or not row.text} & set(seen[0])
    assert "left out 1 row without both a report and images" in " ".join(result.notes)
    test = result.experiments[0]
    assert {run.scores.rows for recipe in test.recipes for run in recipe.runs} == {result.split["test"]}
    assert len({run.model_version for run in test.recipes[1].runs}) == 2


def test_figure_of_an_outside_site_is_what_evaluate_gives(run, mri):
    out, result, _ = run
    south = mri.subset(row for row in mri.rows if row.cells["site"] == "South")
    outside = result.experiments[2]
    assert outside.title == "Outside: site=south"
    assert outside.recipes[1].runs[1].scores == evaluate(out / "models/images/seed-1", south).tasks[0].scores
    assert outside.readers[0].accuracy == 1
    means = [recipe.metrics["auc"].mean for recipe in outside.recipes]
    assert outside.pairs[0].t_tests["auc"].difference == pytest.approx(means[0] - means[1])


def test_model_that_needs_a_removed_contrast_is_shown_to_abstain(run):
    complete, removed = run[1].experiments[2:]
    report, images = removed.recipes
    assert (images.abstained, images.metrics["auc"]) == (removed.labelled, None)
    assert "flair" in images.abstentions[0].reason
    change = report.metrics["auc"].mean - complete.recipes[0].metrics["auc"].mean
    assert report.change["auc"] == pytest.approx(change)


def test_table_is_printed_and_written_with_a_page(run):
    out, result, printed = run
    lines = read_table(out / "comparison.csv", ["recipe"]).rows
    assert [line["recipe"] for line in lines] == ["report-tfidf", "images"] * 4
    assert float(lines[5]["auc_mean"]) == pytest.approx(result.experiments[2].recipes[1].metrics["auc"].mean, abs=1e-6)
    for text in (printed, (out / "comparison.html").read_text()):
        assert all(words in text for words in ("Synthetic data", "Test split without flair", "Inference", "±"))
    assert json.loads((out / "comparison.json").read_text())["format"] == 1
    report, images = (recipe.timing for recipe in result.recipes)
    assert (report.preprocessing is None, images.preprocessing is None, images.rows) == (False, True, 5)


def test_timing_preprocesses_native_images_past_the_cache(run, mri, tmp_path, monkeypatch):
    calls, head = [], mri.sample(mri.rows[0], ("t1", "t1c", "t2", "flair")).images
    monkeypatch.setattr("pacs_models.imaging.preprocess.preprocess", lambda volumes, _: calls.append(volumes) or head)
    native = replace(mri, rows=(replace(mri.rows[0], on_grid=False, mask=None),), cache=tmp_path)
    timing = time_model(load_model(run[0] / "models/images/seed-0"), native)
    assert (len(calls), timing.rows, timing.preprocessing is None) == (2, 1, False)


def test_results_never_replace_the_dataset(tmp_path):
    table = str(tmp_path / "comparison.csv")
    done = CliRunner().invoke(app, ["compare", "report", "--task=idh", "--data", table, "--out", str(tmp_path)])
    assert "would replace the table" in str(done.exception)


def test_interrupted_comparison_keeps_its_finished_models(mri, tmp_path, monkeypatch):
    def interrupted(recipe, dataset, tasks, out, seed, real=stages.train_in_stages, **options):
        if seed:
            raise KeyboardInterrupt
        return real(recipe, dataset, tasks, out, seed, **options)

    arguments = (named_recipes(["report-tfidf"]), mri, IDH, tmp_path)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(stages, "train_in_stages", interrupted)
        compare(*arguments, seeds=2, quiet=True)
    card = tmp_path / "models/report-tfidf/seed-0/card.json"
    before = card.read_text()
    assert [run.seed for run in compare(*arguments, seeds=2, quiet=True).experiments[0].recipes[0].runs] == [0, 1]
    assert card.read_text() == before


def test_stage_1_sees_no_test_or_outside_patient_and_evaluate_refuses_those_it_saw(tmp_path):
    pairs = copy_of("cta", 40, tmp_path / "cta")
    labelled, unlabelled = pairs.subset(pairs.rows[:30]), pairs.subset(pairs.rows[30:])
    recipes = named_recipes(["lvo-tiny"], SMALL)
    options = {"seeds": 1, "pairs": pairs, "hold_out": ["site=South"], "quiet": True}
    compare(recipes, labelled, [load_task("lvo")], tmp_path, **options)
    model = tmp_path / "models/lvo-tiny/seed-0"
    seen = read_seen(model)
    plan = make_plan(list(recipes.values()), labelled, [load_task("lvo")], hold_out=["site=South"])
    assert not any(row.patient in seen for table in plan.test_sets.values() for row in table.rows)
    assert {row.cells["site"] for row in unlabelled.rows if row.patient in seen} == {"North"}
    with pytest.raises(InputError, match="pretraining"):
        evaluate(model, unlabelled)


def test_patients_of_an_outside_table_are_not_trained_on(mri):
    plan = make_plan(list(named_recipes(["report"]).values()), mri, IDH, outside=[mri.subset(mri.rows[:10])])
    assert plan.dataset.rows == mri.rows[10:]
    assert list(plan.test_sets) == ["Test split", "Outside: dataset.csv"]


def test_setting_for_one_recipe_wins_over_a_setting_for_all():
    recipes = named_recipes(["lvo", "long=lvo"], ["long:training.epochs=9", "training.epochs=2", "description=a:b"])
    assert [(one.training.epochs, one.description) for one in recipes.values()] == [(2, "a:b"), (9, "a:b")]


@pytest.mark.parametrize(
    ("recipes", "settings", "options", "message"),
    [
        (["report", "report"], [], {}, "Two recipes are named report"),
        (["../up=report"], [], {}, "cannot name a recipe"),
        (["report"], ["lvo:training.epochs=1"], {}, "for none of these recipes"),
        (["report", "b=report"], ["b:split.test=0.3"], {}, "split the patients differently"),
        (["report", "mri-resnet3d"], ["mri-resnet3d:network.widht=2"], {}, "widht"),
        (["report"], ["split.test=0"], {}, "No labelled row falls in the test split"),
        (["report"], [], {"hold_out": ["site=West"]}, "No row .* has site=West"),
    ],
)
def test_mistake_is_named_before_any_training(mri, tmp_path, recipes, settings, options, message):
    with pytest.raises(InputError, match=message):
        compare(named_recipes(recipes, settings), mri, IDH, tmp_path, **options)
    assert not list(tmp_path.iterdir())


def test_recipe_that_starts_from_a_model_of_test_patients_is_refused(run, mri, tmp_path):
    recipes = named_recipes(["report-tfidf"], [f"init={run[0]}/models/report-tfidf/seed-0", "split.key=other"])
    with pytest.raises(InputError, match=r"has seen \d+ test patient"):
        compare(recipes, mri, IDH, tmp_path)


@pytest.mark.parametrize(
    ("contrast", "sentence"),
    [
        ("flair", "There is surrounding T2/FLAIR hyperintensity."),
        ("t2", "The mass is bright on T2WI."),
        ("t1", "The mass is T1-hypointense."),
        ("t1c", "The mass shows ring enhancement."),
        ("adc", "There is restricted diffusion."),
        ("flair,adc", "病灶DWI呈高信号。"),
        ("t1c", "增强扫描病灶呈环形强化。"),
    ],
)
def test_removing_a_contrast_removes_its_sentences_and_no_others(contrast, sentence):
    kept = ["There is a diffuse mass in the left frontal lobe.", "There is no midline shift."]
    report = f"TECHNIQUE: T1, T2 and FLAIR.\nFINDINGS: {sentence} {kept[0]}\n{sentence}\n{kept[1]}"
    assert classifier_text(without(Sample(report), parse_contrasts(contrast)).text).split("\n") == kept
    assert without(Sample(report), ["t2" if contrast in ("t1", "t1c", "adc") else "t1"]).text == report

import pytest
from typer.testing import CliRunner

from pacs_bridge.cli import build
from pacs_models.card import read_card
from pacs_models.errors import InputError
from pacs_models.tables import read_table, write_table
from tests.support.models import cohort, tiny_report_model
from tests.support.torchrun import in_two_processes


def command(*arguments):
    done = CliRunner().invoke(build(), list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


@pytest.mark.parametrize("tasks", [("--task", "idh", "--task", "grade"), ("--task", "idh", "grade")])
def test_train_takes_several_tasks_and_settings(tmp_path, tasks):
    data = cohort("reports", 240)
    said = command("train", "report-tiny", "--data", data, *tasks, "--out", tmp_path, "--set", "training.epochs=1")
    assert "DEMO" in said and "grade: threshold" in said
    card = read_card(tmp_path)
    assert [head.task.name for head in card.heads] == ["idh", "grade"]
    assert card.recipe["training"]["epochs"] == 1


def test_predict_answers_or_abstains_on_each_row(tmp_path):
    mass = "There is an intra-axial mass in the left frontal lobe. It does not enhance."
    write_table(tmp_path / "new.csv", [{"id": "=a", "text": mass}, {"id": "b", "text": "Normal brain."}, {"id": "c"}])
    command("predict", tiny_report_model(tmp_path / "m"), "--data", tmp_path / "new.csv", "--out", tmp_path / "p.csv")
    table = read_table(tmp_path / "p.csv")
    assert table.columns == ("id", "task", "label", "probability", "abstained", "reason")
    assert [(row["id"], row["label"], row["abstained"]) for row in table.rows] == [
        ("=a", "mutant", "False"),
        ("b", "", "True"),
        ("c", "", "True"),
    ]


def test_predict_never_writes_over_its_dataset(tmp_path):
    write_table(tmp_path / "new.csv", [{"id": "a", "text": "Normal."}])
    with pytest.raises(InputError, match="table itself"):
        command(
            "predict", tiny_report_model(tmp_path / "m"), "--data", tmp_path / "new.csv", "--out", tmp_path / "new.csv"
        )


def test_train_without_a_task_asks_for_one(tmp_path):
    with pytest.raises(InputError, match="--task"):
        command("train", "report-tfidf", "--data", cohort("reports", 240), "--out", tmp_path)


@pytest.mark.acceptance
def test_train_runs_under_torchrun(tmp_path):
    what = ("report-tiny", "--data", cohort("reports", 240), "--task", "idh", "--set", "training.epochs=2")
    said = in_two_processes("-m", "pacs_bridge", "train", *what, "--out", tmp_path)
    assert read_card(tmp_path).version in said

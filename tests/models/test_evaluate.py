import json
import re

import pytest
from sklearn.metrics import roc_auc_score
from typer.testing import CliRunner

from pacs_bridge.cli.evaluate import app
from pacs_models.dataset import read_dataset
from pacs_models.errors import InputError
from pacs_models.evaluation.evaluate import evaluate
from pacs_models.evaluation.output import as_text, write
from pacs_models.evaluation.results import Evaluation
from pacs_models.model import load_model
from pacs_models.phantoms.cohort import write_cohort
from pacs_models.tables import read_table, write_table
from pacs_models.training.train import train
from tests.support.models import cohort

MARKUP = '<script>alert("{{ 7 * 7 }}")</script>'
KNEE = "FINDINGS: There is a tear of the medial meniscus. The cruciate ligaments are intact."


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    train("report-tfidf", cohort("reports", 60), ["idh", "grade"], folder, quiet=True)
    return folder


@pytest.fixture(scope="module")
def rows(tmp_path_factory):
    """20 labelled reports, every fifth label wrong; then a knee, an empty report and a row with no label."""
    table = read_table(write_cohort(tmp_path_factory.mktemp("new"), "reports", 40, 1))
    known = [row for row in table.rows if row["idh"]][:20]
    return [
        *(
            {"id": row["id"], "text": row["text"], "idh": int(row["idh"]) ^ (n % 5 == 0), "synthetic": 1}
            | {"Site Name": ("North", " north", MARKUP, "")[n % 4], "junior": "mutant" if n < 10 else ""}
            for n, row in enumerate(known)
        ),
        {"id": "knee", "text": KNEE, "idh": 1, "Site Name": "North"},
        {"id": "empty", "idh": 0},
        {"id": "unlabelled", "text": known[0]["text"]},
    ]


def dataset(folder, rows):
    write_table(folder / "new.csv", rows)
    return read_dataset(folder / "new.csv")


@pytest.fixture(scope="module")
def out(model, rows, tmp_path_factory):
    folder = tmp_path_factory.mktemp("out")
    readers = ["--reader", "junior", "--reader", f"{MARKUP}=71%,0.8"]
    options = ["--data", dataset(folder, rows).path, "--out", folder, "--by", "site name", *readers, "--json"]
    run = CliRunner().invoke(app, ["evaluate", *map(str, [model, *options])], catch_exceptions=False)
    assert json.loads(run.stdout) == json.loads((folder / "evaluation.json").read_text())
    return folder


@pytest.fixture(scope="module")
def result(out):
    return Evaluation.model_validate_json((out / "evaluation.json").read_bytes())


def test_figures_are_those_of_the_models_own_predictions(model, rows, out, result):
    findings = [heads[0] for heads in load_model(model).predict_dataset(read_dataset(out / "new.csv"))][:20]
    labels, [idh] = [row["idh"] for row in rows[:20]], result.tasks
    assert idh.scores.metrics["auc"].value == pytest.approx(roc_auc_score(labels, [f.probability for f in findings]))
    right = [(finding.label == "mutant") == label for finding, label in zip(findings, labels, strict=True)]
    assert idh.scores.metrics["accuracy"].value == sum(right) / 20
    assert result.notes == ["No column of labels for grade."]


def test_every_row_is_accounted_for(result):
    [idh] = result.tasks
    assert (idh.scores.rows, idh.abstained, idh.unlabelled) == (20, 2, 1)
    assert sorted((one.rows, one.positives) for one in idh.abstentions) == [(1, 0), (1, 1)]
    found, missed = idh.scores.true_positives, idh.scores.false_negatives
    assert idh.sensitivity_with_abstentions.value == found / (found + missed + 1)
    assert "2 abstained" in as_text(result)


def test_subgroups_ignore_letter_case_and_keep_blanks(result):
    groups = [(one.value, one.scores.rows, one.abstained) for one in result.tasks[0].subgroups["site name"]]
    assert groups == [(MARKUP, 5, 0), ("North", 10, 1), ("(blank)", 5, 1)]


def test_readers_are_measured_on_the_rows_that_they_read(result):
    points = [(one.rows, one.sensitivity, one.specificity) for one in result.tasks[0].readers]
    assert points == [(10, 1, 0), (None, 0.71, 0.8)]


def test_page_is_self_contained_says_synthetic_and_keeps_text_as_text(out, rows):
    page = (out / "evaluation.html").read_text()
    assert all(words in page for words in ("Synthetic data", "ROC curve", "Calibration", "2 abstained", "{{ 7 * 7 }}"))
    assert not re.search(r"<script|<link|src=|url\(|https?:", page)
    assert rows[0]["id"] not in page + (out / "evaluation.json").read_text()


def test_patients_seen_in_training_are_refused_or_left_out_on_request(model, tmp_path):
    renamed = [row | {"id": f"again-{row['id']}"} for row in read_table(cohort("reports", 60)).rows]
    with pytest.raises(InputError, match=r"took part in training.*--skip-seen"):
        evaluate(model, dataset(tmp_path, renamed))
    result = evaluate(model, dataset(tmp_path, renamed), skip_seen=True, gate=False)
    for task, head in zip(result.tasks, load_model(model).card.heads, strict=True):
        assert task.scores.rows == head.performance.cases
        assert task.scores.metrics["auc"].value == pytest.approx(head.performance.auc)
    assert result.notes[0].startswith("Left out")


def test_model_that_answers_nothing_still_gets_a_page(model, tmp_path):
    knees = dataset(tmp_path, [{"id": "knee", "text": KNEE, "idh": 1, "grade": ""}])
    write(evaluate(model, knees), tmp_path)
    page = (tmp_path / "evaluation.html").read_text()
    assert "1 abstained" in page
    assert "Synthetic data.</b>" not in page
    assert evaluate(model, knees, gate=False).tasks[0].scores.rows == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by": ["scanner"]}, "no column 'scanner'"),
        ({"by": ["ID"]}, "identifies patients"),
        ({"tasks": ["lvo"]}, "answers idh, grade, not lvo"),
        ({"readers": ["Senior=71,80"]}, "sensitivity and specificity"),
        ({"readers": ["site name"]}, "row 2: 'North' in column site_name"),
    ],
)
def test_wrong_option_is_named(model, out, options, message):
    with pytest.raises(InputError, match=message):
        evaluate(model, read_dataset(out / "new.csv"), **options)

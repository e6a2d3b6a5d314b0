import csv

import pytest
import torch
from transformers import BertConfig, BertForQuestionAnswering, BertTokenizer
from typer.testing import CliRunner

from pacs_bridge.cli.concepts import app
from pacs_models.concept_qa.extractor import QaExtractor
from pacs_models.concept_qa.fine_tune import SETTINGS, fine_tune
from pacs_models.concept_qa.questions import ENTITIES, LINKS
from pacs_models.concept_qa.span_labels import read_span_labels
from pacs_models.errors import InputError
from pacs_models.text.concepts import extract
from pacs_models.text.phrases import Tokens
from tests.support import spans

TWICE = "Left M1 occlusion; no occlusion of the right M2."


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    """A tiny BERT with random weights."""
    folder = tmp_path_factory.mktemp("base")
    texts = [rows[0]["text"] for rows in spans.sentences(100, 0)] + [*ENTITIES.values(), *LINKS.values()]
    words = {word for text in texts for word in Tokens(text).words} | {"mm", ".", *map(str, range(31))}
    vocabulary = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *sorted(words)]
    BertTokenizer(vocab={word: index for index, word in enumerate(vocabulary)}).save_pretrained(folder)
    torch.manual_seed(0)
    sizes = {"hidden_size": 48, "intermediate_size": 96, "num_hidden_layers": 2, "num_attention_heads": 4}
    steady = {"hidden_dropout_prob": 0, "attention_probs_dropout_prob": 0, "initializer_range": 0.1}
    BertForQuestionAnswering(BertConfig(vocab_size=len(vocabulary), **sizes, **steady)).save_pretrained(folder)
    return folder


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_span_labels_become_questions_of_both_stages(tmp_path):
    rows = [
        {"text": TWICE, "finding": "occlusion#1", "location": "M1", "side": "left"},
        {"text": TWICE, "finding": "occlusion #2", "location": "M2", "side": "right", "negation": "no"},
    ]
    examples = read_span_labels(spans.write_labels(tmp_path / "spans.csv", [rows]))
    answers = {example.question.text: [TWICE[slice(*span)] for span in example.answers] for example in examples}
    assert answers[ENTITIES["anatomy"]] == ["M1", "M2"]
    assert answers["Is the occlusion on the left or right?"] == ["Left"]
    assert answers["What word says that the occlusion is absent?"] == []
    assert answers["What word says that the second occlusion is absent?"] == ["no"]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ({"finding": "occlusion"}, "row 2.*come 2 times"),
        ({"finding": "occlusion#3"}, "row 2.*not in that row's text"),
        ({"finding": "occlusion#1", "side": "both"}, "row 2: the words in 'side' are not in"),
        ({"side": "left"}, "row 2.*blank"),
        ({}, "labels no finding"),
    ],
)
def test_doubtful_labels_are_refused(tmp_path, row, cause):
    with pytest.raises(InputError, match=cause):
        read_span_labels(spans.write_labels(tmp_path / "spans.csv", [[row | {"text": TWICE}]]))


def test_right_answers_give_the_concepts_that_the_lexicons_give(tmp_path, base):
    labelled = spans.sentences(30, seed=2)
    truth = {
        one.question: list(one.answers) for one in read_span_labels(spans.write_labels(tmp_path / "s.csv", labelled))
    }
    extractor = QaExtractor(base)
    extractor.tuned = True
    extractor.reader.answer = lambda questions: {question: truth[question] for question in questions}
    assert spans.concept_f1(extractor.extract, labelled) == 1
    for rows in labelled:
        assert extractor.extract(rows[0]["text"]) == extract(rows[0]["text"])


def test_command_writes_concepts_and_names_the_rows_that_it_cannot_read(tmp_path):
    table = tmp_path / "reports.csv"
    table.write_text("id;text\na;Left M1 occlusion.\nb;Masa en el lóbulo frontal izquierdo.\nc;右侧丘脑占位\nd;\n")
    done = run("concepts", table, "--out", tmp_path / "out.csv")
    found = [(row["id"], row["finding"], row["anatomy"], row["side"]) for row in rows_of(tmp_path / "out.csv")]
    assert found == [("a", "occlusion", "M1", "left"), ("c", "mass", "thalamus", "right")]
    assert "Row 3 is left out" in done.stderr
    with pytest.raises(InputError, match="the table itself"):
        run("concepts", table, "--out", table)


def test_tuned_folder_serves_the_command_and_is_never_overwritten(tmp_path, base):
    labels = spans.write_labels(tmp_path / "spans.csv", spans.sentences(4, 0))
    training = ("train-concepts", labels, "--out", tmp_path / "tuned", "--base", base, "--epochs", 1)
    run(*training)
    table = tmp_path / "reports.csv"
    table.write_text("id,text\na,Left M1 occlusion.\nb,右侧丘脑占位\n")
    done = run("concepts", table, "--model", tmp_path / "tuned", "--out", tmp_path / "out.csv")
    assert "from 1 of 2 rows" in done.stdout
    assert "does not know the report's language" in done.stderr
    with pytest.raises(InputError, match="already holds an extractor"):
        run(*training)


@pytest.mark.acceptance
def test_fine_tuning_teaches_both_stages(tmp_path, base):
    training = [rows for rows in spans.sentences(500, seed=0) if len(rows) == 1]
    seen = {rows[0]["text"] for rows in training}
    held_out = [rows for rows in spans.sentences(120, seed=1) if len(rows) == 1 and rows[0]["text"] not in seen]
    settings = SETTINGS.model_copy(update={"epochs": 8, "batch_size": 32, "learning_rate": 5e-3})
    fine_tune(spans.write_labels(tmp_path / "spans.csv", training), tmp_path / "tuned", base, settings)
    assert spans.concept_f1(QaExtractor(base).extract, held_out) < 0.3
    assert spans.concept_f1(QaExtractor(tmp_path / "tuned").extract, held_out) > 0.9


@pytest.mark.acceptance
def test_default_model_reads_a_plain_sentence_untuned():
    (concept,) = QaExtractor().extract("FINDINGS: There is a 12 mm aneurysm in the left MCA.")
    assert (concept.key, concept.size_mm) == ("aneurysm|MCA|left", 12)

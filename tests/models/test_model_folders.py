import json
from dataclasses import replace

import numpy as np
import pytest
import torch

from pacs_models.dataset import read_dataset
from pacs_models.errors import InputError
from pacs_models.model import load_model
from pacs_models.networks.volumes import resample
from pacs_models.recipes import load_recipe
from pacs_models.sample import Sample
from pacs_models.seen import read_seen
from pacs_models.splits import split
from pacs_models.training.train import train
from tests.support.models import cohort, tiny_image_model, tiny_report_model

MASS = "FINDINGS: There is an intra-axial mass in the left frontal lobe. It does not enhance."


@pytest.fixture(scope="module")
def reports():
    return read_dataset(cohort("reports", 240))


@pytest.fixture(scope="module")
def report_model(tmp_path_factory):
    return load_model(tiny_report_model(tmp_path_factory.mktemp("report")))


@pytest.fixture(scope="module")
def image_model(tmp_path_factory):
    return load_model(tiny_image_model(tmp_path_factory.mktemp("image")))


@pytest.fixture(scope="module")
def head(image_model):
    dataset = read_dataset(cohort("mri", 40))
    return dataset.sample(dataset.rows[0], image_model.card.roles)


def answer(model, sample):
    [[finding]] = model.predict([sample])
    return finding


def test_card_states_the_performance_on_patients_that_were_not_seen(report_model, reports):
    sides, seen = split(reports.rows), read_seen(report_model.folder)
    measured = report_model.card.heads[0].performance
    assert measured.cases == len(sides.test)
    assert measured.auc_interval[0] < measured.auc > 0.85
    assert all(row.patient in seen for row in sides.train + sides.validation)
    assert not any(row.patient in seen for row in sides.test)
    assert (report_model.card.demo, report_model.card.languages) == (True, ("en",))


def test_folder_holds_no_id_no_text_and_no_pickle(report_model, reports):
    files = {path.name: path.read_bytes() for path in report_model.folder.iterdir()}
    assert set(files) == {"card.json", "patients.json", "weights.safetensors"}
    assert not any(word in content for word in (reports.rows[0].id.encode(), b"frontal") for content in files.values())


def test_history_and_impression_cannot_move_the_probability(report_model):
    told = f"HISTORY: Headache, possibly an IDH-mutant glioma.\n{MASS}\nIMPRESSION: Mass with ring enhancement."
    assert answer(report_model, Sample(told)).probability == answer(report_model, Sample(MASS)).probability > 0


@pytest.mark.parametrize(
    ("sample", "abstention", "reason"),
    [
        (Sample("FINDINGS: The brain is normal. There is no mass."), "not_applicable", "mass"),
        (Sample(MASS, age=9), "not_applicable", "adult"),
        (Sample("影像所见：左侧额叶脑实质内见一肿块，增强扫描未见强化。"), "not_analysed", "in Chinese"),
        (Sample("IMPRESSION: There is an intra-axial mass in the left frontal lobe."), "not_analysed", "no findings"),
        (Sample(), "not_applicable", "no report"),
    ],
)
def test_report_model_abstains(report_model, sample, abstention, reason):
    finding = answer(report_model, sample)
    assert (finding.abstention, finding.label, finding.probability) == (abstention, None, None)
    assert reason in finding.reason


def test_image_model_needs_a_report_or_a_mask_that_shows_a_mass(image_model, head):
    for shown in (replace(head, mask=None), replace(head, text=None)):
        assert answer(image_model, shown).roles == ("t1", "t1c", "t2", "flair")
    assert answer(image_model, replace(head, text=None, mask=None)).abstention == "not_applicable"
    assert answer(image_model, replace(head, text=None, age=9)).abstention == "not_applicable"
    assert answer(image_model, replace(head, mask=np.zeros_like(head.mask))).reason == "no tumour found"


def test_missing_or_blank_image_is_not_analysed(image_model, head):
    others = {role: volume for role, volume in head.images.volumes.items() if role != "t2"}
    for volumes in (others, others | {"t2": 0 * others["t1"]}):
        finding = answer(image_model, replace(head, images=replace(head.images, volumes=volumes)))
        assert finding.abstention == "not_analysed"
        assert "t2" in finding.reason


@pytest.mark.parametrize(("shape", "spacing"), [((40, 40, 40), 1), ((13, 14, 15), 3), ((60, 61, 62), 0.7)])
def test_resampling_keeps_a_marker_in_its_place(shape, spacing):
    volume = torch.zeros(48, 48, 48)
    volume[30:36, 21:27, 15:21] = 1  # centred 9 mm to the right and 6 mm down
    moved = resample(volume, 1.0, shape, spacing)
    axes = torch.meshgrid(*((torch.arange(size) - (size - 1) / 2) * spacing for size in shape), indexing="ij")
    assert [float((moved * axis).sum() / moved.sum()) for axis in axes] == pytest.approx([9, 0, -6], abs=0.1)


def test_model_of_another_preprocessing_version_is_refused(tmp_path):
    card = tiny_image_model(tmp_path) / "card.json"
    card.write_text(json.dumps(json.loads(card.read_text()) | {"preprocessing_version": 0}))
    with pytest.raises(InputError, match="preprocessing version 0"):
        load_model(tmp_path)


def test_damaged_weights_are_named(tmp_path):
    (tiny_report_model(tmp_path) / "weights.safetensors").write_bytes(b"cut short")
    with pytest.raises(InputError, match="damaged"):
        load_model(tmp_path)


def test_child_inherits_weights_demo_flag_and_seen_patients(tmp_path, report_model):
    real = read_dataset(cohort("reports", 240, demo=False))
    recipe = load_recipe("report-tiny", {"init": report_model.folder, "training.epochs": 0, "split.key": "other"})
    card = train(recipe, real, ["idh"], tmp_path, quiet=True)
    assert card.demo
    assert card.version == report_model.card.version
    assert read_seen(tmp_path).hashes > read_seen(report_model.folder).hashes
    unseen_by_both = {row.id for row in split(real.rows).test} & {row.id for row in split(real.rows, recipe.split).test}
    assert card.heads[0].performance.cases == len(unseen_by_both)


def test_same_run_is_not_repeated_and_another_needs_overwrite(tmp_path, reports):
    few = reports.subset(reports.rows[:40])
    card = train("report-tfidf", few, ["idh"], tmp_path, quiet=True)
    assert train("report-tfidf", few, ["idh"], tmp_path, quiet=True) == card
    with pytest.raises(InputError, match="--overwrite"):
        train("report-tfidf", few, ["grade"], tmp_path, quiet=True)
    assert train("report-tfidf", few, ["grade"], tmp_path, overwrite=True, quiet=True).heads[0].task.name == "grade"


def test_findings_that_state_their_label_draw_a_warning(tmp_path, reports, caplog):
    rows = list(reports.rows[:40])
    mutant = next(index for index, row in enumerate(rows) if row.cells["idh"] == "1")
    rows[mutant] = replace(rows[mutant], text=f"{MASS} It is an IDH mutant tumour.")
    train("report-tfidf", reports.subset(rows), ["idh"], tmp_path, quiet=True)
    assert f"row {rows[mutant].number} state their own idh label" in caplog.text


def test_one_class_cannot_be_learnt(tmp_path, reports):
    with pytest.raises(InputError, match=r"idh = 1 \(mutant\)"):
        train("report-tfidf", reports.subset(r for r in reports.rows if r.cells["idh"] == "0"), ["idh"], tmp_path)

import numpy as np
import pytest
import SimpleITK as sitk

from pacs_models.aids import MASS_SHOWN
from pacs_models.dataset import Row, read_dataset
from pacs_models.errors import InputError, UnfitInput
from pacs_models.imaging.gate import Refusal
from pacs_models.imaging.grid import Grid, Preprocessed
from pacs_models.model import load_model
from pacs_models.splits import SplitSettings, split
from pacs_models.tasks import load_task
from pacs_models.training.examples import examples_for
from tests.support.models import TINY_GRID, cohort, tiny_image_model


def dataset_of(folder, content, **options):
    (folder / "table.csv").write_text(content)
    return read_dataset(folder / "table.csv", **options)


def patients(count):
    return [Row(number, f"row-{number}", f"patient-{number // 2}") for number in range(2 * count)]


def test_labels_are_digits_or_class_names_in_any_case(tmp_path):
    cells = ["1", "0,0", "MUTANT", "Wild Type", "idh_wildtype", "野生型", "TRUE", "", "NA"]
    dataset = dataset_of(tmp_path, "id;IDH\n" + "".join(f"{n};{cell}\n" for n, cell in enumerate(cells)))
    assert dataset.labels(load_task("idh")) == [1, 0, 1, 0, 0, 0, 1, None, None]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,grade\na,1\nb,4\n", "row 3: '4' in column grade"),
        ("id,grade\na,1\na,0\n", "rows 2 and 3 have the same id"),
        ("id,grade\n,1\n", "row 2 has no id"),
        ("id,grade,age\na,1,old\n", "row 2: the age"),
        ("id,idh\na,1\n", "no column 'grade'"),
        ("id,grade\n", "no rows"),
    ],
)
def test_wrong_row_is_named(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        dataset_of(tmp_path, content).labels(load_task("grade"))


def test_ages_are_read_as_typed(tmp_path):
    dataset = dataset_of(tmp_path, "id;age\na;54,5\nb;054Y\nc;90+\nd;\n")
    assert [row.age for row in dataset.rows] == [54.5, 54, 90, None]


def test_volumes_of_another_preprocessing_version_are_refused(tmp_path):
    (tmp_path / "dataset.json").write_text('{"format": 1, "preprocessing_version": 0}')
    with pytest.raises(InputError, match="preprocessing version 0"):
        dataset_of(tmp_path, "id\na\n")


def test_sample_holds_the_roles_asked_for_and_the_mask():
    dataset = read_dataset(cohort("mri", 40))
    sample = dataset.sample(dataset.rows[0], ["t2", "adc"])
    assert list(sample.images.volumes) == ["t2"]
    assert sample.images.grid == TINY_GRID
    assert 0 < sample.mask.sum() < sample.images.brain_mask.sum()


def test_study_is_preprocessed_once_and_again_when_it_changes(tmp_path, monkeypatch):
    calls = []

    def study_volumes(folder, roles):
        calls.append(folder.name)
        if folder.name == "gap":
            raise UnfitInput("Slices are missing.")
        return {"t1": sitk.Image(4, 4, 4, sitk.sitkInt16)}

    head = Preprocessed({"t1": np.ones((4, 4, 4), np.float32)}, np.ones((4, 4, 4), bool), Grid((4, 4, 4), 2.0))
    monkeypatch.setattr("pacs_models.imaging.preprocess.preprocess", lambda *_: head)
    for name in ("whole", "gap"):
        (tmp_path / name).mkdir()
    dataset = dataset_of(tmp_path, "id,study\na,whole\nb,gap\n", study_volumes=study_volumes)
    for roles in (["t1"], ["t1", "t2"]):
        whole, gap = dataset.on_grid(roles).rows
    assert calls == ["whole", "gap"]
    assert dataset.sample(whole, ["t1"]).images.grid == head.grid
    assert gap.unfit == "Slices are missing."
    (tmp_path / "gap/late.dcm").touch()
    dataset.on_grid(["t1"])
    assert calls == ["whole", "gap", "gap"]


def test_unfit_contrast_costs_a_row_only_where_the_model_needs_it(tmp_path, monkeypatch, caplog):
    phantoms = read_dataset(cohort("mri", 40))
    head = phantoms.sample(phantoms.rows[0], ["t1"]).images

    def preprocess(volumes, grid):
        if "flair" in volumes:
            raise Refusal("The FLAIR is blank.", "flair")
        return head

    def study_volumes(folder, roles):
        return {"t1": sitk.Image(), "flair": sitk.Image(), "t2": UnfitInput("The T2 has a hole.")}

    needy, content = (
        load_model(tiny_image_model(tmp_path / name, optional_roles=optional))
        for name, optional in [("needy", ()), ("content", ("t1c", "t2", "flair"))]
    )
    monkeypatch.setattr("pacs_models.imaging.preprocess.preprocess", preprocess)
    (tmp_path / "study").mkdir()
    table = f"id,study,mask,idh,text\na,study,,1,{MASS_SHOWN}\nb,study,{phantoms.rows[0].mask},0,{MASS_SHOWN}\n"
    dataset = dataset_of(tmp_path, table, study_volumes=study_volumes)
    causes = "The T2 has a hole. The FLAIR is blank."
    assert [finding.reason for [finding] in needy.predict_dataset(dataset)] == [causes, causes]
    assert [finding.roles for [finding] in content.predict_dataset(dataset)] == [("t1",), ()]
    assert list(examples_for(content.network, dataset.on_grid(["t1"]))) == ["a"]
    assert "unfit flair of row 2" in caplog.text


def test_volume_moved_to_another_roles_column_is_preprocessed_as_that_role(tmp_path, monkeypatch):
    def preprocess(volumes, grid):
        ones = np.ones((4, 4, 4), np.float32)
        return Preprocessed(dict.fromkeys(volumes, ones), ones > 0, Grid((4, 4, 4), 2.0))

    monkeypatch.setattr("pacs_models.imaging.preprocess.preprocess", preprocess)
    monkeypatch.setattr("pacs_models.dataset_cache.read_native", lambda paths: dict.fromkeys(paths, sitk.Image()))
    (tmp_path / "a.nii.gz").touch()
    for role in ("t1", "t1c"):
        (row,) = dataset_of(tmp_path, f"id,{role}\na,a.nii.gz\n").on_grid([role]).rows
        assert list(row.volumes) == [role]


def test_split_keeps_patients_on_one_side_in_the_stated_shares():
    parts = vars(split(patients(2000))).values()
    sides = [{row.patient for row in part} for part in parts]
    assert sum(map(len, sides)) == 2000
    assert [len(side) / 2000 for side in sides] == pytest.approx([0.6, 0.2, 0.2], abs=0.03)


def test_split_is_stable_as_the_dataset_grows():
    before, after = split(patients(100)), split(reversed(patients(300)))
    for old, new in zip(vars(before).values(), vars(after).values(), strict=True):
        assert {row.id for row in old} <= {row.id for row in new}
    assert split(patients(100), SplitSettings(key="other")) != before


def test_split_column_overrules_the_hash_but_cannot_part_a_patient(tmp_path):
    rows = dataset_of(tmp_path, "id,patient,split\na,P,Test\nb,p,\nc,Q,train\n").rows
    assert [row.id for row in split(rows).test] == ["a", "b"]
    with pytest.raises(InputError, match=r"Row 3.*two sides"):
        split(dataset_of(tmp_path, "id,patient,split\na,P,test\nb,P,train\n").rows)

"""Each recipe, at reduced size, on synthetic heads."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from pacs_models.dataset import read_dataset
from pacs_models.imaging.grid import Grid
from pacs_models.model import load_model
from pacs_models.phantoms.cohort import write_cohort
from pacs_models.splits import Splits
from pacs_models.tables import read_table, write_table
from pacs_models.training.train import train
from tests.support.mri import CLASSIFIERS, reduced

pytestmark = pytest.mark.acceptance

TRAIN, VALIDATION, TEST = 192, 24, 100


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    """The cohort, and the same with its labels dealt out at random."""
    table = write_cohort(
        tmp_path_factory.mktemp("cohort"), "mri", TRAIN + VALIDATION + TEST, 4, Grid((27, 32, 27), 6.0)
    )
    rows = read_table(table).rows
    labels = np.random.default_rng(0).permutation([row["idh"] for row in rows])
    write_table(table.with_name("shuffled.csv"), [row | {"idh": y} for row, y in zip(rows, labels, strict=True)])
    return read_dataset(table), read_dataset(table.with_name("shuffled.csv"))


@pytest.fixture(scope="module", autouse=True)
def _read_each_head_once(tables):
    dataset, sample = tables[0], type(tables[0]).sample
    samples = {row.id: sample(dataset, row, ("t1", "t1c", "t2", "flair")) for row in dataset.rows}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(type(dataset), "sample", lambda self, row, roles=(): samples[row.id])
        yield


def held_out_auc(name, dataset, folder):
    rows = dataset.rows
    splits = Splits(rows[:TRAIN], rows[TRAIN:-TEST], rows[-TEST:])
    [head] = train(reduced(name), dataset, ["idh"], folder, splits=splits, quiet=True).heads
    model = load_model(folder)
    again = model.probabilities([dataset.sample(row, model.roles) for row in splits.test])[:, 0]
    assert roc_auc_score([int(row.cells["idh"]) for row in splits.test], again) == pytest.approx(head.performance.auc)
    print(f"{name}: AUC {head.performance.auc:.3f} on {dataset.path.name}")
    return head.performance.auc


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_recipe_learns_idh_from_phantoms(name, tables, tmp_path):
    assert held_out_auc(name, tables[0], tmp_path) >= 0.9


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_recipe_stays_at_chance_with_shuffled_labels(name, tables, tmp_path):
    assert 0.33 < held_out_auc(name, tables[1], tmp_path) < 0.67  # three standard errors

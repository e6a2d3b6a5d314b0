import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from pacs_models.evaluation import statistics
from pacs_models.evaluation.experiment import shared_rows
from pacs_models.evaluation.metrics import performance
from pacs_models.evaluation.statistics import Scored


def scored(labels, probabilities, patients=None):
    patients = np.arange(len(labels)) if patients is None else np.array(patients)
    return Scored(np.array(labels, bool), np.array(probabilities, float), patients, 0.5)


def noisy(count, seed=0, digits=1):
    random = np.random.default_rng(seed)
    labels = np.arange(count) % 3 == 0
    return scored(labels, stats.norm.cdf(random.normal(labels - 0.5)).round(digits))


def test_estimates_agree_with_scikit_learn_on_tied_scores():
    rows = noisy(200)
    y, called = rows.positive, rows.probability >= 0.5
    assert {key: one.value for key, one in statistics.scores(rows).metrics.items()} == pytest.approx(
        {
            "auc": metrics.roc_auc_score(y, rows.probability),
            "accuracy": metrics.accuracy_score(y, called),
            "f1": metrics.f1_score(y, called),
            "sensitivity": metrics.recall_score(y, called),
            "specificity": metrics.recall_score(~y, ~called),
            "ppv": metrics.precision_score(y, called),
            "npv": metrics.precision_score(~y, ~called),
        }
    )


@pytest.mark.parametrize(("hits", "count"), [(0, 7), (7, 7), (81, 263), (1, 1)])
def test_interval_of_independent_rows_is_wilsons(hits, count):
    found = statistics.proportion(np.arange(count) < hits, np.arange(count))
    assert (found.low, found.high) == pytest.approx(stats.binomtest(hits, count).proportion_ci(method="wilson"))


def test_auc_interval_of_independent_rows_is_the_cards():
    rows = noisy(60)
    found = statistics.scores(rows).metrics["auc"]
    assert (found.low, found.high) == pytest.approx(performance(rows.positive, rows.probability, 0.5).auc_interval)


@pytest.mark.parametrize("rows", [noisy(60), scored([0, 0, 1, 1], [0.1, 0.2, 0.8, 0.9])], ids=["noisy", "perfect"])
def test_copies_of_a_patients_row_narrow_no_interval(rows):
    copies = scored(*(np.repeat(values, 5) for values in (rows.positive, rows.probability, rows.patient)))
    once, repeated = statistics.scores(rows), statistics.scores(copies)
    assert (repeated.rows, repeated.patients) == (5 * once.rows, once.rows)
    for key, estimate in once.metrics.items():
        found = repeated.metrics[key]
        assert found.low <= estimate.low <= found.value == pytest.approx(estimate.value)
        assert found.high >= estimate.high


def test_intervals_cover_the_truth_when_a_patients_rows_are_alike():
    random, patient = np.random.default_rng(0), np.arange(60).repeat(np.arange(60) % 5 + 1)
    labels, right = patient < 20, stats.norm.cdf(0.75)
    ppv = right / (right + 2 * (1 - right))
    truth = {"auc": stats.norm.cdf(1.5 / 2**0.5), "sensitivity": right, "f1": 2 * ppv * right / (ppv + right)}
    covered = dict.fromkeys(truth, 0)
    for _ in range(1000):
        logits = 1.5 * labels - 0.75 + 0.8 * random.normal(size=60)[patient] + 0.6 * random.normal(size=len(patient))
        found = statistics.scores(scored(labels, stats.norm.cdf(logits), patient)).metrics
        for key, value in truth.items():
            covered[key] += found[key].low <= value <= found[key].high
    assert all(0.91 <= count / 1000 <= 0.995 for count in covered.values()), covered


def test_metric_that_the_rows_do_not_define_is_none():
    found = statistics.scores(scored([0, 0], [0.1, 0.2])).metrics
    assert [key for key, estimate in found.items() if estimate is None] == ["auc", "f1", "sensitivity", "ppv"]
    assert set(statistics.scores(scored([], [], np.array([], int))).metrics.values()) == {None}


def test_t_test_is_students():
    first, second = [0.81, 0.84, 0.80, 0.86, 0.83], [0.70, 0.82, 0.75, 0.79, 0.66]
    found = statistics.t_test(statistics.spread(first), statistics.spread(second), 5)
    assert (found.t, found.p) == pytest.approx(tuple(stats.ttest_ind(first, second)))
    assert statistics.spread([1, 2, 3]).sd == 1


@pytest.mark.parametrize("seeds", [1, 5])
def test_recipes_that_do_not_vary_get_no_p_value(seeds):
    found = statistics.t_test(statistics.spread([0.9] * seeds), statistics.spread([0.8] * seeds), seeds)
    assert (found.difference, found.p) == (pytest.approx(0.1), None)


def test_auc_difference_has_delongs_variance():
    first, second = noisy(300, 1), noisy(300, 2)
    wins = [
        np.sign(rows.probability[rows.positive, None] - rows.probability[~rows.positive]) / 2 + 0.5
        for rows in (first, second)
    ]
    gap = wins[0] - wins[1]
    error = np.sqrt(gap.mean(1).var(ddof=1) / 100 + gap.mean(0).var(ddof=1) / 200)
    found = statistics.auc_difference([first], [second])
    assert found.value == pytest.approx(gap.mean())
    assert found.high - found.value == pytest.approx(stats.t.ppf(0.975, 99) * error, rel=0.005)
    assert statistics.auc_difference([first], [first]) is None


@pytest.mark.parametrize(("count", "digits"), [(40, 1), (100_000, 9)])
def test_area_under_the_drawn_curve_is_the_mean_auc(count, digits):
    runs = [noisy(count, seed, digits) for seed in range(2)]
    curve = statistics.roc(runs)
    areas = [metrics.roc_auc_score(run.positive, run.probability) for run in runs]
    assert metrics.auc(*zip(*curve, strict=True)) == pytest.approx(np.mean(areas), abs=5e-4)
    assert (curve[0], curve[-1]) == ((0, 0), (1, 1))
    assert len(curve) <= 800


def test_calibration_keeps_equal_probabilities_together():
    bins = statistics.calibration([scored([0, 0, 0, 1, 1], [0.2, 0.2, 0.2, 0.2, 0.9])])
    assert [(one.rows, one.predicted, one.observed.value) for one in bins] == [(4, 0.2, 0.25), (1, 0.9, 1)]


def test_no_recipe_gains_by_abstaining_and_a_silent_one_costs_the_others_nothing():
    answers = {"shy": [0.1, None, 0.9], "bold": [0.1, 0.2, 0.9], "silent": [None] * 3}
    shared = shared_rows({name: [scored([0, 1, 1], probabilities)] for name, probabilities in answers.items()})
    assert shared.tolist() == [True, False, True]

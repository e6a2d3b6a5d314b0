"""Estimates with 95% intervals in which the patient, not the row, is the independent unit.

Each interval is a score interval on the effective number of rows: the rows divided by the design effect, which is
the variance with a patient's rows summed over the variance with the rows taken singly.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, stdev

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit
from scipy.stats import rankdata, ttest_ind_from_stats

from pacs_models.evaluation.metrics import Z95, auc, auc_interval
from pacs_models.evaluation.results import CalibrationBin, Curve, Estimate, Scores, Spread, TTest

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Indices = NDArray[np.intp]

CURVE_POINTS = 400
MOST_BINS, ROWS_IN_A_BIN = 10, 15
FEWEST_DEGREES = 4  # of freedom; below this t grows without use
ROUNDING = 1e-12


@dataclass(frozen=True)
class Scored:
    """One model's answers to one task, row by row."""

    positive: Flags
    probability: Floats  # NaN where it abstained
    patient: Indices
    threshold: float

    def __getitem__(self, rows: Flags) -> "Scored":
        return Scored(self.positive[rows], self.probability[rows], self.patient[rows], self.threshold)

    @property
    def answered(self) -> Flags:
        return ~np.isnan(self.probability)

    @property
    def called(self) -> Flags:
        return self.probability >= self.threshold


def design_effect(residuals: Floats, patient: Indices) -> float:
    """Never below 1. Where nothing varies, a patient's rows are taken to be copies of one another."""
    if np.abs(residuals).max() < ROUNDING:
        residuals = np.ones(len(patient))
    excess = np.square(np.bincount(patient, residuals)).sum() / np.square(residuals).sum() - 1
    # An excess estimated from few patients runs low and is itself uncertain, so it takes Student's t in place of z.
    freedom = max(FEWEST_DEGREES, len(np.unique(patient)) - 1)
    return 1 + max(0.0, float(excess * (1 + 1 / freedom) * (stdtrit(freedom, 0.975) / Z95) ** 2))


def proportion(hit: Flags, patient: Indices) -> Estimate | None:
    """Wilson's interval."""
    if not len(hit):
        return None
    share = float(hit.mean())
    pull = Z95**2 * design_effect(hit.astype(np.float64) - share, patient) / len(hit)
    centre, half = share + pull / 2, np.sqrt(pull * share * (1 - share) + pull**2 / 4)
    low, high = np.clip(np.array([centre - half, centre + half]) / (1 + pull), [0, share], [share, 1])
    return Estimate(value=share, low=low, high=high)


def scores(rows: Scored) -> Scores:
    """Every row must have an answer."""
    positive, called = rows.positive, rows.called

    def right_among(chosen: Flags) -> Estimate | None:
        return proportion((positive == called)[chosen], rows.patient[chosen])

    # F1 is 2J / (1 + J), and J = TP / (TP + FP + FN) is a proportion.
    jaccard = right_among(positive | called)
    return Scores(
        rows=len(positive),
        patients=len(np.unique(rows.patient)),
        true_positives=int((positive & called).sum()),
        false_positives=int((~positive & called).sum()),
        false_negatives=int((positive & ~called).sum()),
        true_negatives=int((~positive & ~called).sum()),
        metrics={
            "auc": _area(rows),
            "accuracy": right_among(np.ones_like(positive)),
            "f1": Estimate(**{key: 2 * j / (1 + j) for key, j in jaccard}) if jaccard else None,
            "sensitivity": right_among(positive),
            "specificity": right_among(~positive),
            "ppv": right_among(called),
            "npv": right_among(~called),
        },
    )


def _area(rows: Scored) -> Estimate | None:
    area = auc(rows.positive, rows.probability)
    if area is None:
        return None
    effect = design_effect(_influence(rows), rows.patient)
    low, high = auc_interval(area, *(max(1, side.sum() / effect) for side in (rows.positive, ~rows.positive)))
    return Estimate(value=area, low=low, high=high)


def _influence(rows: Scored) -> Floats:
    """What each row adds to the AUC's error: DeLong's placement value, centred, over the size of its class."""
    ranks, influence = rankdata(rows.probability), np.empty(len(rows.positive))
    for side, sign in ((rows.positive, 1), (~rows.positive, -1)):
        outranked = (ranks[side] - rankdata(rows.probability[side])) / (~side).sum()
        influence[side] = sign * (outranked - outranked.mean()) / side.sum()
    return influence


def auc_difference(first: Sequence[Scored], second: Sequence[Scored]) -> Estimate | None:
    """Between two mean AUCs on the same rows, by DeLong's method with each patient's rows summed."""
    positive, patient = first[0].positive, first[0].patient
    patients = min(len(np.unique(patient[side])) for side in (positive, ~positive))
    if patients < 2:
        return None
    areas = [fmean(auc(positive, run.probability) or 0 for run in runs) for runs in (first, second)]
    influence = [np.mean([_influence(run) for run in runs], axis=0) for runs in (first, second)]
    variance = np.square(np.bincount(patient, influence[0] - influence[1])).sum() * patients / (patients - 1)
    if variance < ROUNDING**2:  # Both rank every row alike, which proves nothing of other patients.
        return None
    value, half = areas[0] - areas[1], stdtrit(patients - 1, 0.975) * np.sqrt(variance)
    return Estimate(value=value, low=max(-1, value - half), high=min(1, value + half))


def spread(values: Sequence[float]) -> Spread:
    return Spread(mean=fmean(values), sd=stdev(values) if len(values) > 1 else None)


def t_test(first: Spread, second: Spread, seeds: int) -> TTest:
    """Student's, for two samples, two-sided."""
    difference = first.mean - second.mean
    if max(first.sd or 0, second.sd or 0) < ROUNDING:
        return TTest(difference=difference, t=None, p=None)
    t, p = ttest_ind_from_stats(first.mean, first.sd, seeds, second.mean, second.sd, seeds)
    return TTest(difference=difference, t=t, p=p)


def roc(runs: Sequence[Scored]) -> Curve:
    """The mean sensitivity of the runs at each specificity. A long curve is thinned."""
    from sklearn.metrics import roc_curve

    if runs[0].positive.all() or not runs[0].positive.any():
        return []
    curves = [roc_curve(run.positive, run.probability)[:2] for run in runs]
    at = np.unique(np.concatenate([x for x, _ in curves]))
    if len(at) > CURVE_POINTS:
        at = np.linspace(0, 1, CURVE_POINTS)
    # Just before and just after each point, so that a step stays upright.
    sides = np.stack([at - ROUNDING, at + ROUNDING], axis=1).ravel()
    height = np.mean([np.interp(sides, x, y) for x, y in curves], axis=0)
    return list(dict.fromkeys(zip(at.repeat(2).round(5).tolist(), height.round(5).tolist(), strict=True)))


def calibration(runs: Sequence[Scored]) -> list[CalibrationBin]:
    """Bins of about equal size. Rows with the same probability share a bin."""
    if not len(runs[0].positive):
        return []
    probability = np.concatenate([run.probability for run in runs])
    positive, patient = np.tile(runs[0].positive, len(runs)), np.tile(runs[0].patient, len(runs))
    count = min(MOST_BINS, max(2, len(runs[0].positive) // ROWS_IN_A_BIN))
    bins = (rankdata(probability) - 0.5) * count // len(probability)
    return [
        CalibrationBin(rows=int(rows.sum()), predicted=probability[rows].mean(), observed=observed)
        for rows in (bins == number for number in range(count))
        if (observed := proportion(positive[rows], patient[rows]))
    ]

"""Measures of a yes-or-no classifier. Labels are 0 or 1."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import brentq
from scipy.stats import rankdata

from pacs_models.card import Performance

Z95 = 1.959964


def auc(labels: ArrayLike, scores: ArrayLike) -> float | None:
    """None where the cases hold one class only."""
    positive = np.asarray(labels) == 1
    m, n = int(positive.sum()), int((~positive).sum())
    return float((rankdata(scores)[positive].sum() - m * (m + 1) / 2) / (m * n)) if m and n else None


def auc_interval(area: float, positives: float, negatives: float) -> tuple[float, float]:
    """A 95% score interval on Hanley and McNeil's variance. It stays wide for a few perfect cases."""
    others = (positives + negatives) / 2 - 1

    def excess(true: float) -> float:
        spread = 1 + others * ((1 - true) / (2 - true) + true / (1 + true))
        return (area - true) ** 2 - Z95**2 * true * (1 - true) * spread / (positives * negatives)

    inner = min(max(area, 1e-9), 1 - 1e-9)
    return (brentq(excess, 0, inner) if area > 0 else 0.0, brentq(excess, inner, 1) if area < 1 else 1.0)


def performance(labels: ArrayLike, probabilities: ArrayLike, threshold: float) -> Performance:
    positive, called = np.asarray(labels) == 1, np.asarray(probabilities) >= threshold
    area, positives = auc(labels, probabilities), int(positive.sum())
    return Performance(
        cases=len(positive),
        positives=positives,
        auc=area,
        auc_interval=None if area is None else auc_interval(area, positives, len(positive) - positives),
        sensitivity=float(called[positive].mean()) if positive.any() else None,
        specificity=float(1 - called[~positive].mean()) if not positive.all() else None,
    )

"""From logits on validation cases to a probability scale and a threshold."""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit

from pacs_models.card import Head
from pacs_models.tasks import Task

Floats = NDArray[np.float64]


def calibrate(task: Task, logits: Floats, labels: Floats) -> Head:
    """Platt scaling, then the threshold with the highest sensitivity plus specificity."""
    positive = labels == 1
    if positive.all() or not positive.any():
        return Head(task=task, calibrated=False)
    slope, intercept = _platt(logits, positive)
    threshold = _youden(expit(slope * logits + intercept), positive)
    return Head(task=task, slope=slope, intercept=intercept, threshold=threshold)


def _platt(logits: Floats, positive: NDArray[np.bool_]) -> tuple[float, float]:
    # Platt's softened targets keep a few separable cases from giving certainty.
    targets = np.where(positive, (positive.sum() + 1) / (positive.sum() + 2), 1 / ((~positive).sum() + 2))
    centre, scale = logits.mean(), max(logits.std(), 1e-3)
    standard = (logits - centre) / scale

    def loss(line: Floats) -> float:
        scaled = line[0] * standard + line[1]
        return float(np.mean(np.logaddexp(0, scaled) - targets * scaled))

    # A slope above zero: chance on a small validation set must not turn the model's ranking round.
    slope, intercept = minimize(loss, np.array([1.0, 0.0]), bounds=[(0.01, None), (None, None)]).x
    return float(slope / scale), float(intercept - slope * centre / scale)


def _youden(probabilities: Floats, positive: NDArray[np.bool_]) -> float:
    values = np.unique(probabilities)
    if len(values) == 1:
        return 0.5
    cuts = (values[1:] + values[:-1]) / 2
    missed = np.searchsorted(np.sort(probabilities[positive]), cuts) / positive.sum()
    cleared = np.searchsorted(np.sort(probabilities[~positive]), cuts) / (~positive).sum()
    return float(cuts[np.argmax(cleared - missed)])

"""A logistic regression for each view of the data, and one more that weighs their out-of-fold answers."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedGroupKFold

FOLDS = 5
STRENGTHS = (0.3, 1, 3, 10, 30, 100)  # scikit-learn's C, for rows of about unit length
EVEN_PULL = 5.0  # draws the views' weights towards equal; a few dozen positives cannot rank them alone

Floats = NDArray[np.float64]
Folds = list[tuple[NDArray[np.intp], NDArray[np.intp]]]


@dataclass(frozen=True)
class Stack:
    weights: list[Floats]  # for each view's columns
    bias: float
    out_of_fold: Floats  # logits


def fit_stack(views: Sequence[Any], labels: Floats, patients: Sequence[str], seed: int) -> Stack:
    """`views` are matrices, dense or sparse, with the same rows."""
    count = min(FOLDS, len(set(patients)), int(np.bincount(labels.astype(int)).max()))
    folds: Folds = []
    if count > 1:
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # of a class with fewer cases than folds
            folds = list(StratifiedGroupKFold(count, shuffle=True, random_state=seed).split(labels, labels, patients))
    fits = [_fit_view(view, labels, folds) for view in views]
    logits = np.stack([fit.out_of_fold for fit in fits], axis=1)

    def loss(line: Floats) -> float:
        return _log_loss(logits @ line[1:] + line[0], labels) + EVEN_PULL * float(np.sum((line[1:] - even) ** 2))

    even = np.full(len(views), 1 / len(views))
    line = minimize(loss, np.r_[0, even], bounds=[(None, None), *[(0, None)] * len(views)]).x
    return Stack(
        weights=[share * fit.weights[0] for share, fit in zip(line[1:], fits, strict=True)],
        bias=float(line[0] + line[1:] @ [fit.bias for fit in fits]),
        out_of_fold=logits @ line[1:] + line[0],
    )


def _fit_view(view: Any, labels: Floats, folds: Folds) -> Stack:
    prior = float(np.log(labels.mean() / (1 - labels.mean())))
    logits = np.full((len(STRENGTHS), len(labels)), prior)
    if not view.shape[1]:
        return Stack([np.zeros(0)], prior, logits[0])
    for inside, outside in folds:
        if len(set(labels[inside])) == 2 and len(outside):
            regression = LogisticRegression(warm_start=True, max_iter=1000)
            for index, strength in enumerate(STRENGTHS):
                regression.set_params(C=strength).fit(view[inside], labels[inside])
                logits[index, outside] = regression.decision_function(view[outside])
    best = int(np.argmin([_log_loss(row, labels) for row in logits]))
    regression = LogisticRegression(C=STRENGTHS[best], max_iter=1000).fit(view, labels)
    return Stack([regression.coef_[0]], float(regression.intercept_[0]), logits[best])


def _log_loss(logits: Floats, labels: Floats) -> float:
    return float(np.sum(np.logaddexp(0, logits) - labels * logits))

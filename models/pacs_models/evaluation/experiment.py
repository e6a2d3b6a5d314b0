"""Several recipes' answers to one task on one test set, as a table with its tests."""

from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np

from pacs_models.evaluation import statistics
from pacs_models.evaluation.answers import Answers, Truth, abstentions
from pacs_models.evaluation.results import METRICS, Pair, RecipeScores, Run, Scores, Spread
from pacs_models.evaluation.statistics import Flags, Scored

TESTED = ("auc", "accuracy")


def answered(runs: Sequence[Scored]) -> Flags:
    return np.asarray(np.all([run.answered for run in runs], axis=0))


def shared_rows(recipes: Mapping[str, Sequence[Scored]]) -> Flags:
    """Those that every recipe answered, so that none gains by abstaining on hard rows. One that answered no row at
    all is not counted, or it would leave nothing to score."""
    each = [answered(runs) for runs in recipes.values()]
    return np.asarray(np.all([rows for rows in each if rows.any()] or each, axis=0))


def recipe_scores(
    name: str,
    truth: Truth,
    shared: Flags,
    answers: Sequence[Answers],
    versions: Mapping[int, str],
    complete: Sequence[Answers] = (),
) -> RecipeScores:
    """`answers` has one for each seed of `versions`; so has `complete`, with every contrast, if one was removed."""
    every_row = [one.scored(truth) for one in answers]
    rows = shared & answered(every_row)
    runs = [run[rows] for run in every_row]
    scores = [statistics.scores(run) for run in runs]
    change = {}
    if complete:
        before = [one.scored(truth) for one in complete]
        both = rows & answered(before)
        old, new = (_spreads([statistics.scores(run[both]) for run in side]) for side in (before, every_row))
        change = {key: b.mean - a.mean if (a := old[key]) and (b := new[key]) else None for key in METRICS}
    return RecipeScores(
        name=name,
        abstained=int((~answered(every_row)).sum()),
        abstentions=abstentions(truth, answers),
        metrics=_spreads(scores),
        change=change,
        runs=[
            Run(seed=seed, model_version=version, threshold=run.threshold, scores=one)
            for (seed, version), run, one in zip(versions.items(), runs, scores, strict=True)
        ],
        roc=statistics.roc(runs),
        calibration=statistics.calibration(runs),
    )


def pairs(recipes: Sequence[RecipeScores], scored: Mapping[str, Sequence[Scored]], shared: Flags) -> list[Pair]:
    return [
        Pair(
            first=first.name,
            second=second.name,
            t_tests={
                key: statistics.t_test(a, b, len(first.runs))
                for key in TESTED
                if (a := first.metrics[key]) and (b := second.metrics[key])
            },
            auc_difference=statistics.auc_difference(
                [run[shared] for run in scored[first.name]], [run[shared] for run in scored[second.name]]
            ),
        )
        for first, second in combinations([recipe for recipe in recipes if recipe.metrics["accuracy"]], 2)
    ]


def _spreads(runs: Sequence[Scores]) -> dict[str, Spread | None]:
    """A metric that one seed leaves undefined has no mean."""
    values = {key: [estimate.value for run in runs if (estimate := run.metrics[key])] for key in METRICS}
    return {key: statistics.spread(found) if len(found) == len(runs) else None for key, found in values.items()}

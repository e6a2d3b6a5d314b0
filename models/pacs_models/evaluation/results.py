"""What `evaluate` and `compare` write as JSON. No ID and no report text is in it."""

from datetime import UTC, datetime
from typing import Any, Literal

from pydantic import Field

from pacs_models.finding import Abstention
from pacs_models.schema import Schema
from pacs_models.tasks import Task

METRICS = {
    "auc": "AUC",
    "accuracy": "Accuracy",
    "f1": "F1",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "ppv": "PPV",
    "npv": "NPV",
}
Curve = list[tuple[float, float]]  # (1 - specificity, sensitivity)


class Estimate(Schema):
    """With its 95% confidence interval."""

    value: float
    low: float
    high: float


class Scores(Schema):
    """Of the rows that got an answer. A metric that these rows do not define is None."""

    rows: int
    patients: int
    true_positives: int
    false_positives: int
    false_negatives: int
    true_negatives: int
    metrics: dict[str, Estimate | None]


class CalibrationBin(Schema):
    rows: int
    predicted: float
    observed: Estimate


class Abstained(Schema):
    kind: Abstention
    reason: str
    rows: int
    positives: int


class Reader(Schema):
    name: str
    sensitivity: float | None
    specificity: float | None
    accuracy: float | None = None
    rows: int | None = None  # None for a point that was typed in


class Result(Schema):
    format: Literal[1] = 1
    created: datetime = Field(default_factory=lambda: datetime.now(UTC))
    data: str  # the table's file name
    data_fingerprint: str
    synthetic_data: bool
    demo_model: bool
    gate: bool
    notes: list[str]  # which rows were left out, and why


class Subgroup(Schema):
    value: str
    abstained: int
    scores: Scores


class TaskEvaluation(Schema):
    task: Task
    threshold: float
    labelled: int
    unlabelled: int
    abstained: int
    abstentions: list[Abstained]
    scores: Scores
    sensitivity_with_abstentions: Estimate | None  # an abstention on a positive row counts as a miss
    brier: float | None
    roc: Curve
    calibration: list[CalibrationBin]
    readers: list[Reader]
    subgroups: dict[str, list[Subgroup]]


class Evaluation(Result):
    kind: Literal["evaluation"] = "evaluation"
    model: str
    model_version: str
    tasks: list[TaskEvaluation]


class Spread(Schema):
    """Over seeds. The standard deviation is the sample's, and None for one seed."""

    mean: float
    sd: float | None


class Run(Schema):
    seed: int
    model_version: str
    threshold: float
    scores: Scores


class RecipeScores(Schema):
    name: str
    abstained: int  # rows on which any seed abstained
    abstentions: list[Abstained]
    metrics: dict[str, Spread | None]
    change: dict[str, float | None]  # of the mean, from the same rows with every contrast; empty if none was removed
    runs: list[Run]
    roc: Curve  # the mean of the seeds' curves
    calibration: list[CalibrationBin]  # of the seeds' predictions pooled


class TTest(Schema):
    difference: float
    t: float | None  # None with one seed, or where neither recipe varies
    p: float | None


class Pair(Schema):
    """The first recipe less the second."""

    first: str
    second: str
    t_tests: dict[str, TTest]
    auc_difference: Estimate | None  # its interval is over patients, where the t-tests are over seeds


class Experiment(Schema):
    task: Task
    test_set: str
    without: tuple[str, ...]
    labelled: int
    scored: int  # the rows that every recipe answered, leaving aside recipes that answered none
    positives: int
    recipes: list[RecipeScores]
    pairs: list[Pair]
    readers: list[Reader]

    @property
    def title(self) -> str:
        return self.test_set + (f" without {', '.join(self.without)}" if self.without else "")


class Timing(Schema):
    """Median seconds for one row."""

    rows: int
    device: str
    preprocessing: float | None  # None where the volumes came preprocessed
    inference: float


class Entrant(Schema):
    name: str
    source: Literal["report", "images"]
    recipe: dict[str, Any]
    timing: Timing | None


class Comparison(Result):
    kind: Literal["comparison"] = "comparison"
    seeds: list[int]
    split: dict[str, int]  # labelled rows on each side
    recipes: list[Entrant]
    experiments: list[Experiment]

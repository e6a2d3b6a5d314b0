"""A result as files and as text."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from pacs_models.evaluation.answers import count_of
from pacs_models.evaluation.results import METRICS, Abstained, Comparison, Estimate, Evaluation, Result, Spread
from pacs_models.tables import write_table

NONE = "–"
REASONS_PRINTED = 3


def write(result: Evaluation | Comparison, out: Path) -> list[Path]:
    out.mkdir(parents=True, exist_ok=True)
    files = [out / f"{result.kind}.json"]
    files[0].write_text(result.model_dump_json(indent=1), encoding="utf-8")
    if isinstance(result, Comparison):
        files.append(out / "comparison.csv")
        write_table(files[-1], _csv_rows(result))
    return files


def _csv_rows(result: Comparison) -> Iterator[dict[str, object]]:
    for experiment in result.experiments:
        for recipe in experiment.recipes:
            figures = {
                f"{key}_{part}": getattr(spread, part, None)
                for key, spread in recipe.metrics.items()
                for part in ("mean", "sd")
            } | {f"{key}_change": change for key, change in recipe.change.items()}
            yield {
                "task": experiment.task.name,
                "test_set": experiment.test_set,
                "without": " ".join(experiment.without),
                "recipe": recipe.name,
                "synthetic": int(result.synthetic_data),
                "seeds": len(recipe.runs),
                "labelled": experiment.labelled,
                "scored": recipe.runs[0].scores.rows,
                "abstained": recipe.abstained,
            } | {key: None if value is None else round(value, 6) for key, value in figures.items()}


def figure(value: float | None, sign: str = "") -> str:
    return NONE if value is None else f"{value:{sign}z.3f}"


def interval(estimate: Estimate | None, sign: str = "") -> str:
    return f"{figure(estimate.low, sign)} to {figure(estimate.high, sign)}" if estimate else ""


def mean_and_sd(spread: Spread | None) -> str:
    return NONE if spread is None else figure(spread.mean) + ("" if spread.sd is None else f" ± {spread.sd:.3f}")


def p_value(p: float | None) -> str:
    return NONE if p is None else "<0.001" if p < 0.001 else f"{p:.3f}"


def duration(seconds: float | None) -> str:
    return NONE if seconds is None else f"{seconds * 1000:.1f} ms" if seconds < 1 else f"{seconds:.1f} s"


def warnings(result: Result) -> list[tuple[str, str]]:
    """What a reader must know before any figure: a heading and a sentence for each."""
    every = [
        (result.synthetic_data, "Synthetic data", "These figures do not show performance on real patients."),
        (result.demo_model, "Demo model", "Synthetic data went into training. Not for clinical use."),
        (not result.gate, "Population gate off", "In service, rows outside a task's population get no answer."),
    ]
    return [(heading, text) for applies, heading, text in every if applies]


def as_text(result: Evaluation | Comparison) -> str:
    body = _evaluation(result) if isinstance(result, Evaluation) else _comparison(result)
    return "\n".join([*(f"{heading}. {text}" for heading, text in warnings(result)), *result.notes, *body]).strip()


def _evaluation(result: Evaluation) -> Iterator[str]:
    for task in result.tasks:
        yield f"\n{task.task.name}: {count_of(task.labelled)} labelled, {task.abstained:,} abstained."
        lines = [[METRICS[key], figure(one and one.value), interval(one)] for key, one in task.scores.metrics.items()]
        yield from _aligned([["", "Value", "95% CI"], *lines])
        yield from _reasons("Abstained", task.abstentions)
        for column, groups in task.subgroups.items():
            lines = [
                [group.value, str(group.scores.rows), str(group.abstained)]
                + [figure(one and one.value) for one in group.scores.metrics.values()]
                for group in groups
            ]
            yield from ["", *_aligned([[column, "Scored", "Abstained", *METRICS.values()], *lines])]


def _comparison(result: Comparison) -> Iterator[str]:
    for one in result.experiments:
        yield (
            f"\n{one.task.name}, {one.title}: {one.scored:,} of {count_of(one.labelled)} scored, "
            f"{one.positives:,} positive. Mean ± SD over {count_of(len(result.seeds), 'seed')}."
        )
        lines = [[r.name, *map(mean_and_sd, r.metrics.values()), str(r.abstained)] for r in one.recipes]
        yield from _aligned([["Recipe", *METRICS.values(), "Abstained"], *lines])
        for recipe in one.recipes:
            yield from _reasons(f"{recipe.name} abstained", recipe.abstentions)
        for pair in one.pairs:
            tests = (f"{METRICS[k]} {figure(t.difference, '+')} (p {p_value(t.p)})" for k, t in pair.t_tests.items())
            patients = f"; AUC 95% CI by patient {interval(pair.auc_difference, '+')}" if pair.auc_difference else ""
            yield f"{pair.first} against {pair.second}: {', '.join(tests)}{patients}."
    if timed := [(recipe.name, recipe.timing) for recipe in result.recipes if recipe.timing]:
        lines = [[name, duration(time.preprocessing), duration(time.inference), time.device] for name, time in timed]
        yield from ["", *_aligned([["Per patient", "Preprocessing", "Inference", "On"], *lines])]


def _reasons(start: str, abstentions: Sequence[Abstained]) -> Iterator[str]:
    return (f"{start} on {count_of(one.rows)}: {one.reason}" for one in abstentions[:REASONS_PRINTED])


def _aligned(lines: Sequence[Sequence[str]]) -> Iterator[str]:
    """Never wrapped or cut to a terminal's width, so that it can be pasted."""
    lines = [["".join(c if c.isprintable() else " " for c in cell) for cell in line] for line in lines]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return ("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)

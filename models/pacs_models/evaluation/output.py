"""A result as files and as text."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from pacs_models.evaluation.page import render
from pacs_models.evaluation.results import METRICS, Abstained, Comparison, Evaluation, Reader
from pacs_models.evaluation.wording import count_of, duration, figure, interval, mean_and_sd, p_value, warnings
from pacs_models.tables import write_table

REASONS_PRINTED = 3


def write(result: Evaluation | Comparison, out: Path) -> list[Path]:
    out.mkdir(parents=True, exist_ok=True)
    files = [out / f"{result.kind}.json", out / f"{result.kind}.html"]
    files[0].write_text(result.model_dump_json(indent=1), encoding="utf-8")
    files[1].write_text(render(result), encoding="utf-8")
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


def as_text(result: Evaluation | Comparison) -> str:
    body = _evaluation(result) if isinstance(result, Evaluation) else _comparison(result)
    return "\n".join([*(f"{heading}. {text}" for heading, text in warnings(result)), *result.notes, *body]).strip()


def _evaluation(result: Evaluation) -> Iterator[str]:
    for task in result.tasks:
        yield f"\n{task.task.name}: {count_of(task.labelled)} labelled, {task.abstained:,} abstained."
        lines = [
            [METRICS[key], figure(one.value if one else None), interval(one)]
            for key, one in task.scores.metrics.items()
        ]
        yield from _aligned([["", "Value", "95% CI"], *lines])
        yield from _reasons("Abstained", task.abstentions)
        yield from map(_reader, task.readers)
        for column, groups in task.subgroups.items():
            lines = [
                [group.value, str(group.scores.rows), str(group.abstained)]
                + [figure(one.value if one else None) for one in group.scores.metrics.values()]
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
            if changes := [f"{METRICS[k]} {figure(by, '+')}" for k, by in recipe.change.items() if by is not None]:
                yield f"{recipe.name} changed by: {', '.join(changes)}."
        yield from map(_reader, one.readers)
        for pair in one.pairs:
            tests = (f"{METRICS[k]} {figure(t.difference, '+')} (p {p_value(t.p)})" for k, t in pair.t_tests.items())
            patients = f"; AUC 95% CI by patient {interval(pair.auc_difference, '+')}" if pair.auc_difference else ""
            yield f"{pair.first} against {pair.second}: {', '.join(tests)}{patients}."
    if timed := [(recipe.name, recipe.timing) for recipe in result.recipes if recipe.timing]:
        lines = [[name, duration(time.preprocessing), duration(time.inference), time.device] for name, time in timed]
        yield from ["", *_aligned([["Per patient", "Preprocessing", "Inference", "On"], *lines])]


def _reader(reader: Reader) -> str:
    return f"Reader {reader.name}: sensitivity {figure(reader.sensitivity)}, specificity {figure(reader.specificity)}."


def _reasons(start: str, abstentions: Sequence[Abstained]) -> Iterator[str]:
    return (f"{start} on {count_of(one.rows)}: {one.reason}" for one in abstentions[:REASONS_PRINTED])


def _aligned(lines: Sequence[Sequence[str]]) -> Iterator[str]:
    """Never wrapped or cut to a terminal's width, so that it can be pasted."""
    lines = [["".join(c if c.isprintable() else " " for c in cell) for cell in line] for line in lines]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return ("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)

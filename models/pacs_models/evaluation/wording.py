"""Figures and warnings, worded alike in the terminal and on the page."""

from pacs_models.evaluation.results import Estimate, Result, Spread

NONE = "–"


def count_of(count: int, noun: str = "row") -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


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

"""A result as one HTML page that loads nothing and runs nothing."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from pacs_models.evaluation import wording
from pacs_models.evaluation.results import METRICS, Comparison, Evaluation

# Okabe and Ito's colours, which stay apart with colour-blindness; later rounds through them are dashed.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#3d4450")
DASHES = ("none", "7 4", "2 3")


def render(result: Evaluation | Comparison) -> str:
    environment = Environment(
        loader=PackageLoader("pacs_models.evaluation"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(
        METRICS=METRICS,
        colour=lambda index: COLOURS[index % len(COLOURS)],
        dashes=lambda index: DASHES[index // len(COLOURS) % len(DASHES)],
    )
    environment.filters.update(
        figure=wording.figure,
        interval=wording.interval,
        p_value=wording.p_value,
        duration=wording.duration,
        count_of=wording.count_of,
        number="{:,}".format,
    )
    return environment.get_template(f"{result.kind}.html").render(result=result, warnings=wording.warnings(result))

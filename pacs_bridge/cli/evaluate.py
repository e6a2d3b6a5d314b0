"""`evaluate` and `compare`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pacs_bridge.cli.train import AidFolders, Cache, Data, open_dataset

if TYPE_CHECKING:
    from pacs_models.evaluation.results import Comparison, Evaluation

app = typer.Typer()

Out = Annotated[Path, typer.Option(help="The folder to write the results in.")]
Readers = Annotated[
    list[str] | None,
    typer.Option("--reader", help="A column of one reader's calls, or NAME=SENSITIVITY,SPECIFICITY. Repeatable."),
]
Gate = Annotated[bool, typer.Option(help="Abstain on rows outside a task's population, as the service does.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print the JSON in place of the table.")]


def _names(given: list[str] | None) -> list[str]:
    return [name.strip() for several in given or () for name in several.split(",")]


def _finish(result: "Evaluation | Comparison", out: Path, as_json: bool) -> None:
    from pacs_models.evaluation.output import as_text, write

    wrote = ", ".join(map(str, write(result, out)))
    typer.echo(result.model_dump_json() if as_json else f"{as_text(result)}\n\nWrote {wrote}.")


@app.command()
def evaluate(
    model: Annotated[Path, typer.Argument(help="A model folder.")],
    data: Data,
    out: Out,
    task: Annotated[list[str] | None, typer.Option(help="By default, each task that the table has labels for.")] = None,
    by: Annotated[list[str] | None, typer.Option(help="A column of sites or subgroups. Repeatable.")] = None,
    readers: Readers = None,
    skip_seen: Annotated[
        bool, typer.Option("--skip-seen", help="Leave out the patients that the model has seen, rather than stop.")
    ] = False,
    gate: Gate = True,
    aids: AidFolders = None,
    cache: Cache = None,
    as_json: AsJson = False,
) -> None:
    """Measure a model on patients that it has not seen, with confidence intervals and a page of plots."""
    from pacs_models.evaluation.evaluate import evaluate

    dataset = open_dataset(data, cache)
    out.mkdir(parents=True, exist_ok=True)
    result = evaluate(
        model,
        dataset,
        tasks=_names(task),
        by=by or (),
        readers=readers or (),
        skip_seen=skip_seen,
        gate=gate,
        aids=aids or (),
    )
    _finish(result, out, as_json)


@app.command()
def compare(
    recipes: Annotated[list[str], typer.Argument(help="Built-in recipes or YAML files. NAME=RECIPE renames one.")],
    data: Data,
    task: Annotated[list[str], typer.Option(help="A task's name or YAML file. Repeat it for several.")],
    out: Out,
    seeds: Annotated[int, typer.Option(min=1, help="How many times each recipe is trained.")] = 5,
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", help="Change all recipes, as in training.epochs=5, or one: lvo:training.epochs=5."),
    ] = None,
    pairs: Annotated[Path | None, typer.Option(help="Volumes and reports for the recipes that have a stage 1.")] = None,
    outside: Annotated[
        list[str] | None, typer.Option(help="Also test on an outside site: a table, or COLUMN=VALUE. Repeatable.")
    ] = None,
    without: Annotated[
        list[str] | None, typer.Option(help="Also test with contrasts removed, as in flair or flair,adc. Repeatable.")
    ] = None,
    readers: Readers = None,
    timing: Annotated[bool, typer.Option("--timing", help="Time preprocessing and inference per patient.")] = False,
    gate: Gate = True,
    aids: AidFolders = None,
    cache: Cache = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Train every model in the folder anew.")] = False,
    as_json: AsJson = False,
) -> None:
    """Train recipes over several seeds on the same splits, and compare them. The same command again resumes."""
    from pacs_models.errors import InputError
    from pacs_models.evaluation.compare import compare
    from pacs_models.evaluation.contrasts import parse_contrasts
    from pacs_models.evaluation.plan import named_recipes
    from pacs_models.tasks import load_task

    held_out = [site for site in outside or () if "=" in site and not Path(site).exists()]
    tables = [data, *filter(None, [pairs]), *map(Path, outside or ())]
    if (out / "comparison.csv").resolve() in map(Path.resolve, tables):
        raise InputError(f"The results would replace the table {out / 'comparison.csv'}. Choose another --out.")
    result = compare(
        named_recipes(recipes, settings or ()),
        open_dataset(data, cache),
        list(dict.fromkeys(map(load_task, _names(task)))),
        out,
        seeds=seeds,
        pairs=open_dataset(pairs, cache) if pairs else None,
        outside=[open_dataset(Path(site), cache) for site in outside or () if site not in held_out],
        hold_out=held_out,
        without=[parse_contrasts(contrasts) for contrasts in without or ()],
        readers=readers or (),
        timing=timing,
        gate=gate,
        aids=aids or (),
        overwrite=overwrite,
    )
    _finish(result, out, as_json)

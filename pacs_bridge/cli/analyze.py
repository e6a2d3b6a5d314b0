"""`pacs-bridge analyze`: the application on a folder and a report, with no service."""

import gc
import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from pacs_apps.request import Outcome, Request
    from pacs_models.card import ModelCard

app = typer.Typer()


@app.command()
def analyze(
    study: Annotated[Path | None, typer.Argument(help="A folder that holds one study's DICOM files.")] = None,
    *,
    report: Annotated[Path | None, typer.Option(help="The study's report: UTF-8 text, or HL7.")] = None,
    model: Annotated[list[Path] | None, typer.Option(help="A model folder. Repeat it for several.")] = None,
    out: Annotated[Path, typer.Option(help="Where the DICOM result and summary.png go.")],
    profile: Annotated[Path | None, typer.Option(help="A site's HL7 profile, for an HL7 report.")] = None,
    concepts: Annotated[bool, typer.Option("--concepts", help="Also state the report's concepts in the SR.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the findings as JSON.")] = False,
) -> None:
    """Run models on a study, a report or both. With a study, write the result as DICOM."""
    gc.set_threshold(50_000)  # Most of its time goes to imports, which make no garbage.

    from pacs_apps.results import SUMMARY_FILE

    folders = list(dict.fromkeys(model or []))
    request = _request(study, report, profile, folders, concepts)

    from pacs_apps.results.capture import save_png
    from pacs_apps.run import run
    from pacs_models.model import load_model

    models = [load_model(folder) for folder in folders]
    outcome = run(study, out, models, request)
    (out / "summary.png").unlink(missing_ok=True)
    if outcome.results:
        save_png(out / SUMMARY_FILE, out / "summary.png")
    if as_json:
        typer.echo(json.dumps([finding.row() for finding in outcome.findings], indent=2))
    else:
        _show(outcome, [loaded.card for loaded in models], out)


def _request(
    study: Path | None, report: Path | None, profile: Path | None, models: list[Path], concepts: bool
) -> "Request":
    """All that can be refused is refused here, before the models are loaded."""
    from pacs_apps.analysis.study import identify
    from pacs_apps.request import Request
    from pacs_bridge.cli._report_file import read_report
    from pacs_bridge.matching import StudyIdentity
    from pacs_models.aids import require_one_of_each
    from pacs_models.card import read_card
    from pacs_models.errors import InputError

    cards = [read_card(folder) for folder in models]
    require_one_of_each(cards)
    sources = {card.source for card in cards}
    if cards and not concepts and not any(card.heads or card.makes == "mask" for card in cards):
        raise InputError("None of these models answers a task or outlines a tumour.")
    if study is None and report is None:
        raise InputError("Give a study folder, --report FILE, or both.")
    if concepts and not (study and report):
        raise InputError("--concepts needs both a study folder and --report FILE.")
    if not sources and not concepts:
        raise InputError("Give at least one --model DIR.")
    if sources == {"report"} and report is None:
        raise InputError("These models read a report: give one with --report FILE.")
    if sources == {"images"} and study is None:
        raise InputError("These models read images: give a study folder.")
    identity = StudyIdentity.of(identify(study)[0]) if study else None
    if report is None:
        if "report" in sources:
            typer.echo("With no --report, the report models are left out.", err=True)
        return Request()
    source, order = read_report(report, identity, profile)
    return Request(report=source, order=order, concepts=concepts)


def _show(outcome: "Outcome", cards: "list[ModelCard]", out: Path) -> None:
    from pacs_apps.analysis.gate import SEGMENTATION
    from pacs_apps.results import wording
    from pacs_apps.results.content import Answer

    heads = {
        (card.name, card.version, head.task.name): (card, head)
        for card in cards
        for head in card.heads or [SEGMENTATION]
    }
    if outcome.demo:
        typer.echo(wording.DEMO)
    for finding in outcome.findings:
        typer.echo(wording.summary(Answer(*heads[finding.model, finding.model_version, finding.task], finding)))
        for quote in finding.evidence:
            typer.echo(f'    "{wording.one_line(quote)}"')
    if outcome.tumour_ml is not None:
        typer.echo(f"{wording.WHOLE_TUMOUR}: {wording.millilitres(outcome.tumour_ml)} (predicted).")
    for role, cause in outcome.left_out.items():
        typer.echo(wording.left_out(role, cause))
    for role in outcome.synthesised:
        typer.echo(f"The {wording.ROLE_NAMES[role]} was synthetic.")
    typer.echo(wording.DISCLAIMER)
    if outcome.results:
        typer.echo(f"Wrote {', '.join(outcome.results[0].files)} and summary.png to {out}.")
    else:
        typer.echo("No DICOM result was written.")

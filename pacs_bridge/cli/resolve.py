"""What a person does about held and failed cases, a route or a bad model."""

from typing import Annotated

import typer

from pacs_bridge.cli._options import DEFAULT_CONFIG, CaseKey, Config, actor, case_id, open_site

app = typer.Typer()


@app.command()
def retry(
    cases: Annotated[
        list[str] | None, typer.Argument(help="Study UIDs or accession numbers. By default, all that failed.")
    ] = None,
    capped: Annotated[bool, typer.Option("--capped", help="Send the results that an hourly cap held back.")] = False,
    messages: Annotated[bool, typer.Option("--messages", help="Read the refused HL7 messages again.")] = False,
    config: Config = DEFAULT_CONFIG,
) -> None:
    """Resume failed deliveries, and analyse failed, skipped or dismissed cases again."""
    from sqlalchemy import select

    from pacs_bridge.cases import actions
    from pacs_bridge.intake.messages import replay_unreadable
    from pacs_bridge.records.tables import Case, Progress, Result, State
    from pacs_models.errors import InputError

    site = open_site(config)
    if messages:
        print("{} messages are now read; {} are still refused.".format(*replay_unreadable(site)))
    ids = {case_id(site, each) for each in cases or ()}
    with site.records.read() as session:
        if capped:
            ids.update(session.scalars(select(Result.case_id).where(Result.progress == Progress.CAPPED)))
        elif not ids and not messages:
            ids.update(session.scalars(select(Case.id).where(Case.state == State.FAILED)))
    refused = {}
    for each in sorted(ids):
        try:
            actions.retry(site, each, actor())
        except InputError as error:  # One that cannot be retried must not keep the others waiting.
            refused[each] = error
    if (count := len(ids) - len(refused)) or not (messages or refused):
        print(f"Retrying {count} case{'' if count == 1 else 's'}.")
    if refused:
        first = next(iter(refused.values()))
        raise InputError(f"{len(refused)} could not be retried. The first: {first}" if len(ids) > 1 else str(first))


@app.command()
def link(case: CaseKey, config: Config = DEFAULT_CONFIG) -> None:
    """Say that the report that holds a case is this study's after all."""
    from pacs_bridge.cases.actions import judge_report

    site = open_site(config)
    judge_report(site, case_id(site, case), actor(), belongs=True)
    print("Linked.")


@app.command()
def unlink(case: CaseKey, config: Config = DEFAULT_CONFIG) -> None:
    """Say that the report that holds a case is not this study's. The case goes on without it."""
    from pacs_bridge.cases.actions import judge_report

    site = open_site(config)
    judge_report(site, case_id(site, case), actor(), belongs=False)
    print("Unlinked.")


@app.command()
def dismiss(case: CaseKey, config: Config = DEFAULT_CONFIG) -> None:
    """Stop work on a case. `retry` takes it up again."""
    from pacs_bridge.cases import actions

    site = open_site(config)
    actions.dismiss(site, case_id(site, case), actor())
    print("Dismissed.")


@app.command()
def pause(route: str, config: Config = DEFAULT_CONFIG) -> None:
    """Keep taking a route's studies in, but analyse and send nothing."""
    from pacs_bridge.cases.recall import set_paused

    set_paused(open_site(config), route, actor(), paused=True)
    print(f"{route} is paused.")


@app.command()
def resume(route: str, config: Config = DEFAULT_CONFIG) -> None:
    """End a route's pause, and work through what came meanwhile."""
    from pacs_bridge.cases.recall import set_paused

    set_paused(open_site(config), route, actor(), paused=False)
    print(f"{route} is running.")


@app.command()
def withdraw(
    model: Annotated[str, typer.Argument(metavar="VERSION", help="A model's version, as its results show it.")],
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
    config: Config = DEFAULT_CONFIG,
) -> None:
    """Retract every current result of a model. Pause its route, or replace the model, first."""
    from pacs_bridge.cases import recall
    from pacs_models.errors import InputError

    site = open_site(config)
    with site.records.read() as session:
        count = sum(recall.results_of_model(session, model).values())
    if not count:
        raise InputError(
            f"No current result comes from a model with the version '{model}'. Its results show its version."
        )
    if yes or typer.confirm(f"Send a withdrawal for each of {count} results?", abort=True):
        print(f"Withdrawing {recall.withdraw_model(site, model, actor())} results.")

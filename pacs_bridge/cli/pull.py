"""Fetching studies by hand."""

from datetime import date, datetime
from pathlib import Path
from typing import Annotated

import typer

from pacs_bridge.cli._options import DEFAULT_CONFIG, Config, open_site

app = typer.Typer()
DAY = ["%Y-%m-%d", "%Y%m%d", "%Y/%m/%d", "%d.%m.%Y"]


@app.command()
def pull(
    keys: Annotated[list[str] | None, typer.Argument(help="Accession numbers or study UIDs.")] = None,
    table: Annotated[Path | None, typer.Option(help="A table with a column `accession` or `study_uid`.")] = None,
    since: Annotated[
        datetime | None, typer.Option(formats=DAY, metavar="DAY", help="The first day of a range.")
    ] = None,
    until: Annotated[
        datetime | None, typer.Option(formats=DAY, metavar="DAY", help="Its last; by default today.")
    ] = None,
    source: Annotated[str | None, typer.Option("--from", help="The PACS, where there are several.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="List the studies, and fetch nothing.")] = False,
    config: Config = DEFAULT_CONFIG,
) -> None:
    """Fetch studies from a PACS. They become cases like any that are pushed."""
    from pacs_bridge.process import start_logging
    from pacs_bridge.pull import requested
    from pacs_models.errors import InputError

    if not (keys or table or since) or (until and not since):
        raise InputError("Give accession numbers or study UIDs, a --table of them, or a range from --since.")
    start_logging()
    site = open_site(config)
    queries = requested.queries_for(keys or ()) + (requested.queries_in(table) if table else [])
    if since:
        queries += requested.queries_between(site, since.date(), until.date() if until else date.today())
    outcomes = []
    for each in requested.pull(site, source or requested.only_pacs(site), queries, dry_run=dry_run):
        print(f"{each.asked!s:<16}  {each.study_uid}  {each.outcome}", flush=True)
        outcomes.append(each.failed)
    if any(outcomes):
        raise InputError(f"{sum(outcomes)} of {len(outcomes)} could not be pulled.")
    print(f"{len(outcomes)} in all.")

"""What has become of each case."""

import json
from datetime import datetime
from typing import TYPE_CHECKING, Annotated

import typer

from pacs_bridge.cli._options import DEFAULT_CONFIG, Config, open_site

if TYPE_CHECKING:
    from sqlalchemy.orm import Session

app = typer.Typer()
SHOWN = 40


@app.command()
def status(
    case: Annotated[str | None, typer.Argument(help="A study UID or accession number: show its timeline.")] = None,
    state: Annotated[str | None, typer.Option(help="Only cases in this state, such as held or failed.")] = None,
    limit: Annotated[int | None, typer.Option(min=1, help=f"Only the newest cases ({SHOWN}; all with --json).")] = None,
    as_json: Annotated[bool, typer.Option("--json")] = False,
    config: Config = DEFAULT_CONFIG,
) -> None:
    """List the cases, newest first, or show one with its timeline."""
    from sqlalchemy import select

    from pacs_bridge.cases.listing import find_case, timeline
    from pacs_bridge.records.tables import Carriage, Case, State, Transfer
    from pacs_models.errors import InputError

    if state and state.lower() not in list(State):
        raise InputError(f"There is no state '{state}'. The states are: {', '.join(State)}.")
    site = open_site(config)
    columns = (Case.study_uid, Case.state, Case.reason, Case.instances, Case.reports, Case.accession, Case.created_at)
    query = select(*columns).order_by(Case.id.desc()).limit(limit or (None if as_json else SHOWN))
    with site.records.read() as session:
        one = find_case(session, case) if case else None
        query = query.where(Case.id == one.id) if one else query.where(Case.state == state.lower()) if state else query
        rows = [row._asdict() for row in session.execute(query)]
        arriving = set(session.scalars(select(Case.study_uid).join(Transfer).where(Transfer.carriage == Carriage.OPEN)))
        for row in rows:
            row["received"] = _clock(row.pop("created_at"))
            if row["study_uid"] in arriving:  # The count on record is as of the last association to end.
                row["instances"] = len(site.archive.image_files(row["study_uid"]))
            if one:
                row["timeline"] = [{"at": _clock(event.at), "text": event.text} for event in timeline(session, one)]
        if as_json:
            print(json.dumps(rows))
            return
        for row in rows:
            print(_plain("{received}  {state:<10}  {accession:<12}  {study_uid}".format(**row)))
            print(_plain("    {instances} objects, {reports} report versions. {reason}".format(**row)))
            for event in row.get("timeline", ()):
                print(_plain(f"    {event['at']}  {event['text']}"))
        if not rows:
            print("No cases.")
        if not one:
            _print_loose_ends(session)


def _print_loose_ends(session: "Session") -> None:
    from pacs_bridge.cases import listing

    if waiting := listing.reports_without_a_study(session):
        print(f"\n{waiting} of the latest reports name no study that is here.")
    if fetches := listing.troubled_fetches(session):
        print("\nStudies that could not be fetched yet:")
        for fetch in fetches:
            print(_plain(f"  {fetch.key}  {fetch.route}  {fetch.progress}  {fetch.reason}"))
    if messages := listing.unreadable_messages(session):
        print("\nHL7 messages that were refused (`retry --messages` reads them again):")
        for message in messages:
            print(_plain(f"  {_clock(message.received_at)}  {message.error}"))


def _clock(seconds: float) -> str:
    return datetime.fromtimestamp(seconds).isoformat(" ", "seconds")


def _plain(line: str) -> str:
    """A header's control characters must not drive the terminal."""
    return "".join(each if each.isprintable() else "?" for each in line)

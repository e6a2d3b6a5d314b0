"""What has become of each case."""

import gc
from collections.abc import Iterable
from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Any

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
    gc.set_threshold(50_000)  # Nearly all of its time goes to imports, which make no garbage.
    from pacs_bridge.cases.listing import find_case, summaries, timeline
    from pacs_bridge.records.tables import Case, State
    from pacs_models.errors import InputError

    if state and state.lower() not in list(State):
        raise InputError(f"There is no state '{state}'. The states are: {', '.join(State)}.")
    site = open_site(config)
    with site.records.read() as session:
        one = find_case(session, case) if case else None
        where = [Case.id == one.id] if one else [Case.state == state.lower()] if state else []
        batches = summaries(site, session, where, limit or (None if as_json else SHOWN))
        if one:
            events = [{"at": _clock(event.at), "text": event.text} for event in timeline(session, one)]
            batches = ([row | {"timeline": events} for row in batch] for batch in batches)
        if as_json:
            _print_json(batches)
            return
        rows = [row for batch in batches for row in batch]
        for row in rows:
            print(_plain("{received}  {state:<10}  {accession:<12}  {study_uid}".format(**row)))
            print(_plain("    {instances} objects, {reports} report versions. {reason}".format(**row)))
            for event in row.get("timeline", ()):
                print(_plain(f"    {event['at']}  {event['text']}"))
        if not rows:
            print("No cases.")
        if not one:
            _print_loose_ends(session)


def _print_json(batches: Iterable[list[dict[str, Any]]]) -> None:
    """One array, written as its parts come."""
    from pydantic_core import to_json

    print("[", end="")
    for number, batch in enumerate(batches):
        print("," if number else "", to_json(batch, ensure_ascii=True)[1:-1].decode(), sep="", end="")
    print("]")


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


def _clock(seconds: float) -> datetime:
    return datetime.fromtimestamp(int(seconds))


def _plain(line: str) -> str:
    """A header's control characters must not drive the terminal."""
    return "".join(each if each.isprintable() else "?" for each in line)

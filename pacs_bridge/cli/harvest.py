"""`harvest` and `forget`."""

import os
import signal
import sys
from typing import TYPE_CHECKING, Annotated

import typer

from pacs_bridge.cli._options import DEFAULT_CONFIG, Config, actor, open_site

if TYPE_CHECKING:
    from pacs_bridge.harvest.walk import Seen

app = typer.Typer()


@app.command()
def harvest(
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Count, and fetch nothing.")] = False,
    each: Annotated[bool, typer.Option("--list", help="Print each study, and why it is left out.")] = False,
    again: Annotated[bool, typer.Option("--again", help="Try the studies that were refused once more.")] = False,
    start_over: Annotated[bool, typer.Option("--start-over", help="Make anew a dataset that you deleted.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the summary as JSON.")] = False,
    config: Config = DEFAULT_CONFIG,
) -> None:
    """Bring the dataset of pseudonymised volumes and reports up to date, now, whatever the hour."""
    os.nice(19)
    from pacs_bridge.harvest import run
    from pacs_bridge.process import start_logging
    from pacs_models.errors import InputError

    if dry_run and (again or start_over):
        raise InputError("--dry-run changes nothing, so it goes with neither --again nor --start-over.")

    def show(seen: "Seen") -> None:
        fate = seen.why_not or ("It is a pair already." if not seen.fetched else "To fetch." if dry_run else "Added.")
        line = f"{seen.study.accession:<16}  {seen.study.study_uid}  {fate} {seen.detail}"
        print(line.rstrip(), file=sys.stderr if as_json else sys.stdout, flush=True)

    start_logging()
    signal.signal(signal.SIGINT, _interrupt)
    site, listener = open_site(config), show if each else None
    tally = run.dry_run(site, listener) if dry_run else run.harvest(site, listener, again=again, start_over=start_over)
    if as_json:
        print(tally.model_dump_json())
    else:
        verbs = ("to fetch", "to correct", "to remove") if dry_run else ("added", "corrected", "removed")
        counts = (f"{n} {verb}" for n, verb in zip((tally.added, tally.corrected, tally.removed), verbs, strict=True))
        print(f"{tally.studies} studies: {', '.join(counts)}.")
        for why, count in sorted(tally.left_out.items(), key=lambda item: -item[1]):
            print(f"{count:>7} left out. {why}")
        if tally.unreadable_messages:
            print(f"{tally.unreadable_messages} messages under `hl7_folder` cannot be read. `inspect` says why.")
        if not dry_run:
            print(f"{run.settings_of(site).dataset} holds {tally.pairs} pairs, {tally.labelled} with a label.")
    if tally.state != "finished":
        raise InputError(f"The harvest stopped early. {tally.reason} Run it again to go on.")


def _interrupt(*_: object) -> None:
    """A second Ctrl-C kills. Raised instead, it would give up the turn while threads still write to the dataset."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    raise KeyboardInterrupt


@app.command()
def forget(
    patient: Annotated[str, typer.Argument(metavar="PATIENT", help="A patient ID.")],
    issuer: Annotated[str, typer.Option(help="Its issuer, where two patients have that ID.")] = "",
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
    config: Config = DEFAULT_CONFIG,
) -> None:
    """Delete a patient's pairs, cases, results and messages, and keep them out of every later harvest."""
    from pacs_bridge.harvest import forget as forgetting
    from pacs_hl7.messages import PatientId

    site = open_site(config)
    person = forgetting.person_with(site, PatientId(patient.strip(), issuer))
    if sys.stdin.isatty() and not yes:
        typer.confirm(f"Delete for good all that is kept here of {', '.join(sorted(person.values))}?", abort=True)
    purged = forgetting.forget(site, person, actor())
    print(f"Deleted {purged.pairs} pairs, {purged.cases} cases and {purged.messages} messages.")
    if not (purged.pairs or purged.cases or purged.messages):
        print("Nothing was on record under that ID: check its spelling. It is barred from the harvest all the same.")
    for path in purged.unchecked:
        print(f"Not written by the harvest, so not checked: {path}")
    print("Copies of the dataset, models trained on it, and results already in the PACS are beyond reach.")

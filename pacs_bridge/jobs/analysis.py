"""Runs the application for one track, and keeps its result if the case still wants it."""

import faulthandler
import logging
import shutil
import time
from functools import cache
from pathlib import Path
from time import sleep
from typing import TYPE_CHECKING, NamedTuple

from sqlalchemy import select

from pacs_apps.request import Outcome, ResultRequest, SrStyle
from pacs_bridge.archive import make_folder, sync
from pacs_bridge.cases.facts import load_facts
from pacs_bridge.cases.plan import Analyse, Track, analysis_in, tracks_of
from pacs_bridge.jobs.faults import describe, is_passing
from pacs_bridge.jobs.results import add_result, write_oru
from pacs_bridge.records.database import touch
from pacs_bridge.records.tables import Case, Event, Progress, Result, Run, new_uid
from pacs_bridge.site import Site

if TYPE_CHECKING:
    from pacs_models.model import Model

log = logging.getLogger(__name__)
PASSING_FAULT_PAUSE_SECONDS = 15


class Planned(NamedTuple):
    track: Track
    step: Analyse
    early: bool  # its series have not been quiet for long enough yet


@cache
def warm_model(folder: Path) -> "Model":
    from pacs_models.model import load_model

    return load_model(folder)


def analyse(site: Site, run_uid: str) -> None:
    if (run := _begin(site, run_uid)) is None:
        return
    result_uid = new_uid()
    # A study that hangs the worker ends it, and so uses up its tries like one that crashes it.
    faulthandler.dump_traceback_later(site.settings.jobs.time_limit_seconds, exit=True)
    planned = None
    try:
        if planned := _plan(site, run):
            outcome = _run_application(site, planned.track, planned.step, result_uid)
            if _keep(site, run, planned, outcome, result_uid):
                return
        _forget(site, run)
    except Exception as error:  # noqa: BLE001  The edge of a job: the cause goes on the case.
        log.warning("Analysis of case %d failed: %s", run.case_id, type(error).__name__)
        _record_fault(site, run, planned.step if planned else None, error)
    finally:
        faulthandler.cancel_dump_traceback_later()
    with site.records.read() as session:  # A commit can succeed though the connection fails.
        kept = session.scalar(select(Result.id).where(Result.uid == result_uid))
    if planned and not kept:
        shutil.rmtree(site.archive.result(planned.track.facts.case.study_uid, result_uid), ignore_errors=True)


def _begin(site: Site, run_uid: str) -> Run | None:
    """Counts the try before it starts, since a crash leaves no other trace."""
    with site.records.write() as session:
        run = session.scalar(select(Run).where(Run.uid == run_uid, Run.progress == Progress.PENDING))
        if run and run.attempts >= site.settings.jobs.tries:
            run.finish(
                Progress.FAILED, f"The worker died or hung on this study {run.attempts} times. Retry to try again."
            )
            touch(session, Case.id == run.case_id)
            return None
        if run:
            run.attempts += 1
        return run


def _plan(site: Site, run: Run) -> Planned | None:
    """The case may have changed since the run was queued, so its input is worked out afresh."""
    with site.records.read() as session:
        case = session.get(Case, run.case_id)
        facts = load_facts(site, session, case) if case else None
    for track in tracks_of(site.settings, site.cards, facts) if facts else ():
        if track.owns(run) and (analyse := analysis_in(step := track.next_step(time.time()))):
            return Planned(track, analyse, early=analyse is not step)
    return None


def _run_application(site: Site, track: Track, step: Analyse, result_uid: str) -> Outcome:
    from pacs_apps.run import run

    study_uid, peer = track.facts.case.study_uid, site.settings.peers.get(track.destination)
    predecessor = _predecessor(site, track)
    wanted = ResultRequest(style=peer.sr if peer else SrStyle(), version=track.next_version, predecessor=predecessor)
    request = step.request.model_copy(update={"results": (wanted,), "cache": site.archive.cache(study_uid)})
    folder = site.archive.result(study_uid, result_uid)
    make_folder(folder)
    if request.withdraw:
        outcome = run(None, folder, [], request)
    else:
        outcome = run(track.facts.folder, folder, [warm_model(each) for each in track.route.models], request)
    write_oru(track, outcome, folder)
    for path in (*folder.iterdir(), folder):
        sync(path)
    return outcome


def _predecessor(site: Site, track: Track) -> Path | None:
    """The SR to name as replaced. Naming one that never arrived would leave the one before it standing."""
    from pydicom import dcmread

    from pacs_apps.results.instance import is_retraction

    path = None
    for result in filter(None, (track.shown, track.current)):
        written = Outcome.model_validate(result.outcome).results[0]
        path = site.archive.result(track.facts.case.study_uid, result.uid) / written.files[-1]
        if result is track.current or not is_retraction(dcmread(path)):
            break
    return path


def _keep(site: Site, run: Run, begun: Planned, outcome: Outcome, result_uid: str) -> bool:
    """False where no new result stands in the result's folder."""
    step = begun.step
    while (planned := _plan(site, run)) and _input(site, planned) == _input(site, begun):
        if planned.early:
            sleep(0.05)
            continue
        track = planned.track
        with site.records.write() as session:
            if session.get_one(Case, run.case_id).revision != track.facts.case.revision:
                continue
            run = session.get_one(Run, run.id)
            if run.progress != Progress.PENDING:  # Another worker took it over and finished first.
                return False
            run.fingerprint, run.withdrawal = step.fingerprint, step.request.withdraw
            run.outcome = outcome.model_dump(mode="json")
            run.finish(Progress.DONE)
            seconds = sum(outcome.seconds.values())
            session.add(Event(case_id=run.case_id, text=f"{run.route}: {_in_brief(step, outcome)} ({seconds:.1f} s)"))
            touch(session, Case.id == run.case_id)
            return add_result(session, track, run, outcome, result_uid)
    return False


def _input(site: Site, planned: Planned) -> tuple[str, bool, Path | None]:
    return planned.step.fingerprint, planned.step.request.withdraw, _predecessor(site, planned.track)


def _in_brief(step: Analyse, outcome: Outcome) -> str:
    if step.request.withdraw:
        return f"Withdrawing the result. {step.request.note}"
    said = (f"{each.task} {each.label or f'no answer: {each.reason}'}" for each in outcome.findings)
    return f"Analysed. {'; '.join(said)}"


def _forget(site: Site, run: Run) -> None:
    """Drop a run whose input changed under it. The review that follows starts another if one is due."""
    with site.records.write() as session:
        if (stale := session.get(Run, run.id)) and stale.progress == Progress.PENDING:
            session.delete(stale)
        touch(session, Case.id == run.case_id)


def _record_fault(site: Site, run: Run, step: Analyse | None, error: Exception) -> None:
    with site.records.write() as session:
        if not (stored := session.get(Run, run.id)) or stored.progress != Progress.PENDING:
            return
        if is_passing(error):
            stored.attempts, stored.due_at = 0, time.time() + PASSING_FAULT_PAUSE_SECONDS
        else:
            stored.finish(Progress.FAILED, f"The analysis failed: {describe(error)}")
        if step:
            stored.fingerprint, stored.withdrawal = step.fingerprint, step.request.withdraw
        touch(session, Case.id == run.case_id)

"""One attempt to send a stored result. A failed attempt sets the time of the next, so no worker sits out a pause."""

import logging
import time

from sqlalchemy import select
from sqlalchemy.orm import Session

from pacs_apps.request import Outcome
from pacs_bridge.cases.facts import Facts, load_facts
from pacs_bridge.jobs.faults import describe, pause_after
from pacs_bridge.jobs.results import ORU
from pacs_bridge.pacs.interface import PeerUnavailable
from pacs_bridge.records.database import touch
from pacs_bridge.records.tables import Audit, Case, Progress, Result
from pacs_bridge.settings.peers import RisSettings
from pacs_bridge.site import Site
from pacs_hl7 import mllp

log = logging.getLogger(__name__)
LOOK_AGAIN_SECONDS = 2
LONGEST_SEND_SECONDS = 120  # An attempt that began before that has died with its worker.


def deliver(site: Site, result_uid: str) -> None:
    with site.records.write() as session:
        result = session.scalar(select(Result).where(Result.uid == result_uid, Result.progress == Progress.PENDING))
        if result is None:
            return
        case = session.get_one(Case, result.case_id)
        if not _may_go(site, session, case, result):
            return
        result.attempts += 1  # Counted first: from here on the destination may hold it.
        result.sending_since = time.time()
    fault = ""
    try:
        _send(site, case.study_uid, result)
    except Exception as error:  # noqa: BLE001  The edge of a job: the cause goes on the case.
        log.warning("Delivery of case %d to %s failed: %s", case.id, result.destination, type(error).__name__)
        fault = describe(error)
    with site.records.write() as session:
        if stored := session.get(Result, result.id):
            _record(site, session, case, stored, fault)


def _may_go(site: Site, session: Session, case: Case, result: Result) -> bool:
    if result.destination not in site.settings.peers:
        result.finish(Progress.FAILED, "That destination is no longer in the settings.")
    elif result.outcome["demo"] and not site.settings.is_test(result.destination):
        result.finish(Progress.FAILED, "A demo model made it, and that destination is not marked `test: true`.")
    elif not result.withdrawal and not site.settings.sends(result.route, result.destination):
        result.finish(Progress.FAILED, "The route no longer sends there.")
    elif _must_wait(site, load_facts(site, session, case), result):
        result.due_at = time.time() + LOOK_AGAIN_SECONDS
        return False
    else:
        return True
    touch(session, Case.id == case.id)
    return False


def _must_wait(site: Site, facts: Facts, result: Result) -> bool:
    """What is sent cannot be recalled, and a RIS shows whichever version came last."""
    if any(
        (each.route, each.destination) == (result.route, result.destination)
        and each.version < result.version
        and (each.sending_since or 0) > time.time() - LONGEST_SEND_SECONDS
        for each in facts.results
    ):
        return True
    return not result.withdrawal and bool(
        result.retract
        or result.route in facts.paused
        or facts.doubt
        or facts.outdates(result, training_too=site.settings.is_test(result.destination))
    )


def _send(site: Site, study_uid: str, result: Result) -> None:
    folder, peer = site.archive.result(study_uid, result.uid), site.settings.peers[result.destination]
    if isinstance(peer, RisSettings):
        tls = peer.tls.client_context() if peer.tls else None
        ack = mllp.send(peer.host, peer.port, (folder / ORU).read_bytes(), timeout=peer.timeout_seconds, tls=tls)
        if not ack.accepted:
            raise PeerUnavailable(f"The RIS answered {ack.code}: {ack.text}")
    else:
        files = Outcome.model_validate(result.outcome).results[0].files
        site.pacs(result.destination).store([folder / name for name in files])


def _record(site: Site, session: Session, case: Case, result: Result, fault: str) -> None:
    now, jobs = time.time(), site.settings.jobs
    result.sending_since = None
    if not fault:
        result.finish(Progress.DONE)
        action = f"sent version {result.version} of {result.route} to {result.destination}"
        session.add(Audit(actor="service", action=action, subject=case.study_uid))
    elif result.progress == Progress.PENDING:
        result.failing_since = result.failing_since or now
        if now - result.failing_since >= jobs.retry_hours * 3600:
            result.finish(Progress.FAILED, f"{fault.rstrip('.')}. Retry to send it again.")
        else:
            result.reason, result.due_at = f"Trying again: {fault}", now + pause_after(result.attempts, jobs)
    touch(session, Case.id == case.id)

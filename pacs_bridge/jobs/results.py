"""Makes what the application wrote the current result of its track."""

import time
import uuid
from datetime import datetime
from pathlib import Path

from sqlalchemy import delete, func, select
from sqlalchemy.orm import Session

from pacs_apps.request import Outcome
from pacs_bridge.archive import digest
from pacs_bridge.cases.plan import Track, shown
from pacs_bridge.matching import StudyIdentity
from pacs_bridge.records.tables import Authorship, Progress, Result, Run
from pacs_bridge.settings import SHADOW
from pacs_bridge.settings.peers import RisSettings
from pacs_hl7.messages import Exam, Patient

ORU = "result.hl7"


def add_result(session: Session, track: Track, run: Run, outcome: Outcome, uid: str) -> bool:
    """False where there is nothing to say, or nothing new."""
    report_digest = "" if run.withdrawal else track.report.digest
    findings = [
        (each.task, each.model_version, each.label, round(each.probability or 0, 2), each.side, each.reason)
        for each in outcome.findings
    ]
    content = digest(
        findings, outcome.tumour_ml, outcome.synthesised, report_digest, track.facts.filing_id, run.withdrawal
    )
    if not outcome.results or (track.current and track.current.content == content):
        return False
    earlier = [session.get_one(Result, each.id) for each in track.results]
    for result in earlier:
        if result.outstanding:
            result.finish(Progress.UNSENT, "A newer version superseded it.")
    result = Result(
        uid=uid,
        case_id=run.case_id,
        route=run.route,
        destination=run.destination,
        urgent=run.urgent,
        version=track.next_version,
        content=content,
        report_digest=report_digest,
        outcome=outcome.model_dump(mode="json"),
        withdrawal=run.withdrawal,
        due_at=time.time(),
    )
    if run.destination == SHADOW:
        result.finish(Progress.UNSENT, "The route runs in shadow.")
    elif run.withdrawal and not shown(earlier):
        result.finish(Progress.UNSENT, "Nothing had been sent that it could withdraw.")
    elif not any(each.attempts for each in earlier) and _over_cap(session, track):  # A correction is never held back.
        result.finish(Progress.CAPPED)
    session.add(result)
    session.flush()
    moot = [each.id for each in track.runs if each.withdrawal and each.progress == Progress.FAILED]
    session.execute(delete(Run).where(Run.id.in_(moot)))  # They would stop this result's withdrawal too.
    session.execute(delete(Authorship).where(Authorship.result_id.in_([each.id for each in earlier])))
    models = {each.model_version for each in outcome.findings if not each.abstention}
    session.add_all(Authorship(result_id=result.id, model=each, destination=run.destination) for each in models)
    return True


def _over_cap(session: Session, track: Track) -> bool:
    if track.settings.is_test(track.destination):
        return False
    lately = select(func.count(Result.case_id.distinct())).where(
        Result.route == track.route.name,
        Result.destination == track.destination,
        Result.created_at > time.time() - 3600,
    )
    return (session.scalar(lately) or 0) >= track.route.hourly_cap


def write_oru(track: Track, outcome: Outcome, folder: Path) -> None:
    """For a RIS, the message is made once and kept, so that a retry sends the same bytes."""
    peer = track.settings.peers.get(track.destination)
    if not isinstance(peer, RisSettings) or not outcome.results:
        return
    from pydicom import dcmread

    from pacs_hl7.outbound import result_oru

    # The SR says whose result this is; a withdrawal stays with the patient of the result that it withdraws.
    written = outcome.results[0]
    sr = dcmread(folder / written.files[-1])
    study = StudyIdentity.of(sr)
    exam = Exam(
        patient=Patient((study.patient,), str(sr.PatientName), study.birth_date, sr.PatientSex),
        accessions=(study.accession,) if study.accession else (),
        study_uid=study.study_uid,
        exam_date=study.study_date,
        modality=track.route.modality,
    )
    message = result_oru(
        exam,
        written.sentences,
        control_id=uuid.uuid4().hex[:20],
        version=track.next_version,
        time=datetime.now().astimezone(),
        production=not peer.test,
    )
    (folder / ORU).write_bytes(message)

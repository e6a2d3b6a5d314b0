"""Matching and planning with 1,000,000 reports on record, beside the same work with 1,000.

Run from the repository's root: python -m benchmarks.matching [REPORTS]
The reports are synthetic, and one patient in fifty has a merge. TEST_ON_POSTGRESQL=1 runs it on PostgreSQL.
"""

import statistics
import sys
import tempfile
import time
from pathlib import Path

from sqlalchemy import insert

from pacs_bridge.cases.review import review
from pacs_bridge.harvest.exclusions import Exclusions
from pacs_bridge.harvest.judging import Judge
from pacs_bridge.housekeeping import keep_house
from pacs_bridge.matching import StudyIdentity
from pacs_bridge.records.documents import Filed, aliases_of, as_document
from pacs_bridge.records.tables import Document, DocumentKey, Merge, Message
from pacs_hl7.messages import PatientId
from tests.support.bridge import GLIOMA, Desk, Study
from tests.support.hl7 import oru, report_of

TRIES = 100
BATCH = 20_000
FIRST_ID = 10_000  # above those that the service will hand out here


def fill(site, count):
    """The rows that intake writes, in bulk."""
    raw = oru(GLIOMA, patient_id="P-9-", accession="A-9-")
    document = as_document(Filed(report_of(raw), True, 0))
    for start in range(FIRST_ID, FIRST_ID + count, BATCH):
        ids = range(start, min(start + BATCH, FIRST_ID + count))
        contents = (document["content"].replace("-9-", str(n)) for n in ids)
        rows = {
            Message: [{"id": n, "digest": f"{n:064x}", "raw": raw.replace(b"-9-", b"%d" % n)} for n in ids],
            Document: [document | {"id": n, "message_id": n, "content": c} for n, c in zip(ids, contents, strict=True)],
            DocumentKey: [{"key": f"A{n}", "document_id": n} for n in ids],
            Merge: [dict(prior=f"OLD{n}", prior_issuer="", surviving=f"P{n}", surviving_issuer="") for n in ids[::50]],  # noqa: C408
        }
        with site.records.write() as session:
            for table, values in rows.items():
                session.connection().execute(insert(table), values)


def milliseconds(work, inputs):
    def once(each):
        began = time.perf_counter()
        work(each)
        return 1000 * (time.perf_counter() - began)

    return statistics.median(map(once, inputs))


def measure(folder, count):
    desk = Desk(folder, {"concepts": True})
    fill(desk.site, count)
    numbers = range(FIRST_ID, FIRST_ID + count, count // TRIES)
    studies = [Study(folder / str(n), patient_id=f"P{n}", accession=f"A{n}") for n in numbers]
    judge = Judge(desk.site, Exclusions(), 18)

    def judged(study):
        with desk.site.records.read() as session:
            patient = PatientId(study.patient_id)
            identity = StudyIdentity(study.uid, patient, study.accession, aliases=aliases_of(session, patient))
            assert judge(session, identity, None).why_not is None

    times = {"harvest: judge a study": milliseconds(judged, studies)}
    times["file a study of 3 images"] = milliseconds(lambda study: desk.send(study, settle=False), studies)
    cases = [desk.case(study).id for study in studies]
    times["match and plan a case"] = milliseconds(lambda case_id: review(desk.site, case_id), cases)
    assert all((desk.case(study).reports, desk.case(study).state) == (1, "analysing") for study in studies)
    corrections = [oru(GLIOMA, status="C", patient_id=each.patient_id, accession=each.accession) for each in studies]
    times["file a report"] = milliseconds(lambda raw: desk.hl7(raw, settle=False), corrections)
    times["housekeeping, nothing due"] = milliseconds(keep_house, [desk.site] * 5)
    return times


def main(count=1_000_000):
    with tempfile.TemporaryDirectory() as folder:
        few, many = measure(Path(folder) / "few", 1000), measure(Path(folder) / "many", int(count))
    print(f"{'median ms, reports on record':<30}{1000:>10,}{int(count):>12,}   ratio")
    for name in few:
        print(f"{name:<30}{few[name]:>10.2f}{many[name]:>12.2f}{many[name] / few[name]:>8.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])

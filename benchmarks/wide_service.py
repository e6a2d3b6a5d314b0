"""Every console page and operator's command, and the idle service, on a small site and on a large one.

    python -m benchmarks.wide_service [CASES...]    # by default 200 and 100000
    TEST_ON_POSTGRESQL=1 python -m benchmarks.wide_service 1000000

The records are synthetic. Each case has a report, a timeline and three audit rows, and seven in ten a result. One more
case goes through the service, with up to 3,000 images, 2,000 timeline lines and a report of 500 sentences.
The targets are 200 ms for the worklist, 0.5 s for `--help` and `status`, and 3% of a core when idle.
"""

import statistics
import sys
import tempfile
import time
from datetime import date, timedelta
from pathlib import Path

import psutil
from sqlalchemy import text

from benchmarks.timing import time_command
from pacs_bridge.records.documents import Filed, as_document
from pacs_bridge.records.tables import Event, Result
from pacs_models.card import CARD
from tests.support.bridge import GLIOMA, Bridge, Study
from tests.support.browser import signed_in
from tests.support.hl7 import oru, report_of
from tests.support.outside import wait_for

MODEL = Path(__file__).parents[1] / "build" / "benchmark-tiny-report"
YEARS, REPEATS, IDLE_SECONDS = 3, 5, 10
# One name in eight begins with S, and one in a hundred is Smith.
FAMILY = (
    """CASE WHEN i % 100 = 7 THEN 'smith' WHEN i % 8 = 0 THEN 's' ELSE substr('abcdefghijklm', i % 13 + 1, 1) END"""
)
STATE = """CASE WHEN i % 1000 = 20 THEN 'held' WHEN i % 1000 = 21 THEN 'failed' WHEN i = 13 THEN 'dismissed'
    WHEN i % 100 = 2 THEN 'waiting' WHEN i % 10 < 3 THEN 'skipped' ELSE 'done' END"""
WORK = (
    "uid, created_at, finished_at, urgent, progress, attempts, reason, case_id, route, destination, withdrawal, outcome"
)
WORK_VALUES = """'u' || id, created_at, created_at + 2, false, 'done', 1, '', id,
    CASE WHEN id % 20 = 3 THEN 'stroke-cta' ELSE 'brain-mri' END, 'pacs', false,
    (SELECT outcome FROM runs WHERE id = 1)"""
UID = "1.2.840.113619.2.55.3.2831164355.781."


def real_case(bridge, count):
    """The first on record. Its outcome is the pattern of all the others'."""
    study = Study(bridge.folder / "study", slices=min(count, 3000))
    more = " ".join(f"A focus of {n % 9 + 1} mm lies in the white matter on image {n}." for n in range(min(count, 500)))
    bridge.send(study)
    bridge.hl7(oru(GLIOMA.replace("Marked", f"{more} Marked")))
    bridge.wait_for_state(study, "done")
    with bridge.site.records.write() as session:
        session.add_all(Event(case_id=1, text=f"Received 1 series; {n} objects.") for n in range(min(count, 2000)))


def fill(site, count):
    now, step, ours = time.time(), YEARS * 365 * 86400 / count, "FROM cases WHERE id > 1"
    raw = oru(GLIOMA, patient_id="P-9-", accession="A-9-")
    values = {"raw": raw, "report": as_document(Filed(report_of(raw), True, 0))["content"]}
    statements = [
        f"""INSERT INTO cases (id, study_uid, accession, patient_id, issuer, patient_name, name_key, description, state,
            reason, instances, reports, created_at, updated_at, revision, dismissed, forced)
        WITH RECURSIVE n(i) AS (SELECT 2 UNION ALL SELECT i + 1 FROM n WHERE i < {count})
        SELECT i, '{UID}' || i, 'A' || i, 'P' || i, '', {FAMILY} || '^' || (i / 3), {FAMILY} || (i / 3),
            'MRI brain', {STATE}, 'Result (version 1) reached pacs.', 400, 1, {now} - ({count} - i) * {step}, {now},
            1, false, false FROM n""",
        f"INSERT INTO runs ({WORK}, fingerprint) SELECT {WORK_VALUES}, '' {ours} AND state = 'done'",
        f"""INSERT INTO results ({WORK}, version, content, report_digest, retract)
        SELECT {WORK_VALUES}, 1, '', '', '' {ours} AND state = 'done'""",
        """INSERT INTO authorships (result_id, model, destination)
        SELECT id, model, results.destination FROM results, authorships WHERE id > 1 AND result_id = 1""",
        f"INSERT INTO events (case_id, at, text) SELECT id, created_at, reason {ours}",
        f"""INSERT INTO messages (id, digest, received_at, type, error, raw)
        SELECT id, study_uid, {now}, 'ORU^R01', CASE WHEN id % 100 = 50 THEN 'Not UTF-8.' END, :raw {ours}""",
        f"""INSERT INTO documents (id, message_id, kind, production, content)
        SELECT id, id, 'report', true, replace(:report, '-9-', CASE WHEN state = 'held' THEN '' ELSE '' || id END)
        {ours} AND id % 100 != 50""",
        # Most reports on a feed are of other exams.
        """INSERT INTO document_keys (key, document_id)
        SELECT CASE WHEN id % 4 = 0 THEN 'A' ELSE 'KNEE' END || id, id FROM documents WHERE id > 1""",
        *(
            f"INSERT INTO audit (at, actor, action, subject) SELECT created_at, {actor}, '{action}', study_uid {ours}"
            for actor, action in (
                ("CASE WHEN id = 9 THEN 'locum' ELSE 'ana' END", "viewed the case"),
                ("'service'", "sent version 1 of brain-mri to pacs"),
                ("'ben'", "viewed the case"),
            )
        ),
    ]
    with site.records.write() as session:
        for statement in statements:
            session.execute(text(statement), values)
    for failed in range(21, count, 1000):
        site.archive.images(f"{UID}{failed}").mkdir(parents=True)
    if not site.records.is_sqlite:  # as autovacuum does on a site that has grown over years
        with site.records.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
            connection.execute(text("VACUUM ANALYZE"))


def pages(visitor, count, model):
    def search(words, form="/search", **filters):
        return str(visitor.submit(form, text=words, **filters).url)

    day = date.today() - timedelta(700)
    return {
        "worklist": "/",
        "worklist: last page": "/?before=60",
        "worklist: needs a person": "/?state=attention",
        "worklist: a state with one old case": "/?state=dismissed",
        "worklist: one day, two years ago": f"/?since={day}&until={day}",
        "worklist: a route with 5% of cases": "/?route=stroke-cta",
        "worklist: a route and a state that never meet": "/?route=brain-mri&state=skipped",
        "search: accession": search(f"A{count // 2}"),
        "search: a common name": search("Smith"),
        "search: one letter, state, route": search("s", state="done", route="brain-mri"),
        "a case with no images": f"/cases/{count // 2 + 4}",
        "the large case": "/cases/1",
        "its summary image": "/cases/1/results/1.png",
        "unmatched": "/unmatched",
        "a refused message": "/unmatched/messages/50",
        "audit": "/audit",
        "audit: a patient": search("P77", "/audit"),
        "audit: a frequent user": search("ana", "/audit"),
        "audit: a rare user": search("locum", "/audit"),
        "models": "/models",
        "withdrawal preview": f"/models/withdraw?model={model}",
        **{path: path for path in ("/harvest", "/system", "/healthz", "/metrics")},
    }


def commands(bridge, model):
    """With how often to run each. The service is stopped, so that what they start does not slow them."""
    return {
        "--help": (3, "--help"),
        "init": (1, "init", bridge.folder / "new"),
        **{
            " ".join(words): (repeats, *words, "--config", bridge.config)
            for repeats, *words in (
                (1, "check"),
                (5, "status"),
                (5, "status", "--json"),
                (1, "status", "--state", "held"),
                (1, "status", "A1"),
                (1, "unlink", "A20"),
                (1, "dismiss", "A1"),
                (1, "retry", "A1"),
                (1, "retry"),
                (1, "retry", "--messages"),
                (1, "pause", "brain-mri"),
                (1, "resume", "brain-mri"),
                (1, "withdraw", "--yes", model),
                (1, "forget", "--yes", "P1"),
            )
        },
    }


def idle_share(bridge):
    processes = [serve := psutil.Process(bridge.process.pid), *serve.children(recursive=True)]
    before = sum(sum(each.cpu_times()[:2]) for each in processes)
    time.sleep(IDLE_SECONDS)
    return (sum(sum(each.cpu_times()[:2]) for each in processes) - before) / IDLE_SECONDS


def measure(folder, count):
    stroke = {"name": "stroke-cta", "modality": "CT", "priority": "stat", "concepts": True}
    with Bridge(folder, {"models": [MODEL]}, stroke) as bridge:
        real_case(bridge, count)
        fill(bridge.site, count)
        model = bridge.rows(Result, Result.id == 1)[0].outcome["findings"][0]["model_version"]
        wait_for(lambda: bridge.log.count("is ready") == 3)
        with signed_in(bridge.site) as visitor:
            for name, url in pages(visitor, count, model).items():
                times = [1000 * visitor.get(url).raise_for_status().elapsed.total_seconds() for _ in range(REPEATS)]
                yield name, f"{statistics.median(times):.0f} ({max(times):.0f}) ms"
        yield "idle, all processes", f"{idle_share(bridge):.1%} of a core"
        bridge.kill()
        for name, (repeats, *arguments) in commands(bridge, model).items():
            yield name, f"{time_command(*arguments, repeats=repeats)[0]:.2f} s"


def main(*counts):
    if not (MODEL / CARD).exists():
        from tests.support.models import tiny_report_model

        tiny_report_model(MODEL)
    counts, columns = [int(each) for each in counts] or [200, 100_000], []
    for count in counts:
        with tempfile.TemporaryDirectory() as folder:
            columns.append(dict(measure(Path(folder), count)))
    print(f"{'median (slowest), with cases on record':48}" + "".join(f"{count:>20,}" for count in counts))
    for name in columns[0]:
        print(f"{name:48}" + "".join(f"{column[name]:>20}" for column in columns))


if __name__ == "__main__":
    main(*sys.argv[1:])

"""The console's answers, over HTTP from `pacs-bridge serve`, with a million synthetic cases on record.

    python -m benchmarks.worklist [--cases 1000000] [--repeats 7]
    TEST_ON_POSTGRESQL=1 python -m benchmarks.worklist

Seven cases in ten have a run and a result, and every case has a timeline. The target for the worklist is 200 ms.
"""

import argparse
import json
import statistics
import tempfile
import time
from datetime import date, timedelta

import psutil
from sqlalchemy import text

from pacs_apps.request import Outcome, WrittenResult
from pacs_models.finding import Finding
from tests.support.bridge import Bridge
from tests.support.browser import Visitor
from tests.support.outside import wait_for

YEARS = 3
FINDING = Finding(task="idh", model="m", model_version="1", label="mutant", probability=0.8, threshold=0.5)
WRITTEN = WrittenResult(folder=".", files=("sr.dcm",), sentences=("IDH-mutant (predicted).",))
OUTCOME = Outcome(findings=(FINDING,), results=(WRITTEN,), seconds={"classify_report": 0.1, "write_results": 0.2})
# One name in eight begins with S, and one in a hundred is Smith.
FAMILY = (
    """CASE WHEN i % 100 = 7 THEN 'smith' WHEN i % 8 = 0 THEN 's' ELSE substr('abcdefghijklm', i % 13 + 1, 1) END"""
)
STATE = """CASE WHEN i % 5000 = 0 THEN 'held' WHEN i % 5000 = 1 THEN 'failed' WHEN i = 13 THEN 'dismissed'
    WHEN i % 100 = 2 THEN 'waiting' WHEN i % 10 < 3 THEN 'skipped' ELSE 'done' END"""
WORK = (
    "uid, created_at, finished_at, urgent, progress, attempts, reason, case_id, route, destination, withdrawal, outcome"
)
WORK_VALUES = """'u' || id, created_at, created_at + 2, false, 'done', 1, '', id,
    CASE WHEN id % 20 = 3 THEN 'stroke-cta' ELSE 'brain-mri' END, 'pacs', false, '{outcome}'"""


def fill(site, count):
    now, step = time.time(), YEARS * 365 * 86400 / count
    outcome = json.dumps(OUTCOME.model_dump(mode="json"))
    work = WORK_VALUES.replace("{outcome}", outcome)
    statements = [
        f"""INSERT INTO cases (id, study_uid, accession, patient_id, issuer, patient_name, name_key, description, state,
            reason, instances, reports, created_at, updated_at, revision, dismissed, forced)
        WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {count})
        SELECT i, '2.25.' || i, 'A' || i, 'P' || (i / 3), '', {FAMILY} || '^' || (i / 3), {FAMILY} || (i / 3),
            'MRI brain', {STATE}, 'Result (version 1) reached pacs.', 400, 1, {now} - ({count} - i) * {step}, {now},
            1, false, false FROM n""",
        f"INSERT INTO runs ({WORK}, fingerprint) SELECT {work}, '' FROM cases WHERE state = 'done'",
        f"""INSERT INTO results ({WORK}, version, content, report_digest, retract)
        SELECT {work}, 1, '', '', '' FROM cases WHERE state = 'done'""",
        "INSERT INTO events (case_id, at, text) SELECT id, created_at, reason FROM cases",
    ]
    with site.records.write() as session:
        for statement in statements:
            session.execute(text(statement))
    if not site.records.is_sqlite:  # as autovacuum does on a site that has grown over years
        with site.records.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
            connection.execute(text("VACUUM ANALYZE"))


def pages(visitor, count):
    def search(words, **filters):
        return str(visitor.submit("/search", text=words, **filters).url)

    day = date.today() - timedelta(700)
    return {
        "worklist, first page": "/",
        "worklist, last page": "/?before=60",
        "needs a person": "/?state=attention",
        "done, half way down": f"/?state=done&before={count // 2}",
        "a state with one old case": "/?state=dismissed",
        "one day, two years ago": f"/?since={day}&until={day}",
        "a route with 5% of cases": "/?route=stroke-cta",
        "that route, done, deep": f"/?route=stroke-cta&state=done&before={count // 10}",
        "a route and a state that never meet": "/?route=brain-mri&state=skipped",
        "search: accession": search(f"A{count // 2}"),
        "search: patient ID": search(f"P{count // 7}"),
        "search: study UID": search("2.25.77"),
        "search: a common name": search("Smith"),
        "search: one letter": search("s"),
        "search: one letter, state, route": search("s", state="done", route="brain-mri"),
        "search: nothing found": search("zzz"),
        "a case": f"/cases/{count // 2 + 4}",
        "/system": "/system",
        "/healthz": "/healthz",
        "/metrics": "/metrics",
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=7)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        bridge = Bridge(folder, {}, {"name": "stroke-cta", "modality": "CT"})
        fill(bridge.site, options.cases)
        with bridge, Visitor(f"http://127.0.0.1:{bridge.settings['web']['port']}") as visitor:
            wait_for(lambda: "is ready" in bridge.log)
            # Housekeeping goes through every case once at the start.
            dispatcher = psutil.Process(bridge.workers()["dispatch"])
            wait_for(lambda: dispatcher.cpu_percent(2) < 10, 600)
            console = next(each for each in dispatcher.parent().children() if each.pid != dispatcher.pid)
            print(f"{options.cases:,} cases on {bridge.site.records.engine.dialect.name}")
            print(f"{'':38}{'median ms':>10}{'slowest':>9}{'console CPU':>13}{'cases':>7}")
            for name, url in pages(visitor, options.cases).items():
                before = sum(console.cpu_times()[:2])
                answers = [visitor.get(url).raise_for_status() for _ in range(options.repeats)]
                cpu = 1000 * (sum(console.cpu_times()[:2]) - before) / options.repeats
                times = [1000 * answer.elapsed.total_seconds() for answer in answers]
                shown = answers[0].text.count('href="/cases/')
                print(f"{name:38}{statistics.median(times):10.0f}{max(times):9.0f}{cpu:13.0f}{shown:7}")


if __name__ == "__main__":
    main()

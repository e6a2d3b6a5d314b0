"""Health, metrics and alerts."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest
from prometheus_client.parser import text_string_to_metric_families
from sqlalchemy import update

from pacs_apps.request import Outcome
from pacs_bridge.cases import actions
from pacs_bridge.monitoring.alerts import alerts
from pacs_bridge.monitoring.health import health
from pacs_bridge.monitoring.metrics import exposition
from pacs_bridge.monitoring.webhook import watch
from pacs_bridge.records.tables import Case, Event, Mark, Message, Result, Run, Transfer
from pacs_bridge.settings.alerts import AlertSettings
from pacs_bridge.site import Site
from pacs_models.errors import InputError
from pacs_models.finding import Finding
from tests.support.bridge import GLIOMA, Desk, Study
from tests.support.browser import Visitor, console
from tests.support.hl7 import oru

PRIVATE = ("Zebedee", "MRN77", "ACC88", "frontal")


@pytest.fixture
def webhook():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["content-length"])))
            if server.status == 200:
                server.bodies.append(body)
            server.authorization = self.headers["authorization"]
            self.send_response(server.status)
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.status, server.bodies = 200, []
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def desk(tmp_path, report_model, webhook, monkeypatch):
    (tmp_path / "url").write_text(f"http://127.0.0.1:{webhook.server_port}/hooks/s3cret\n")
    monkeypatch.setenv("HOOK_TOKEN", "t0ken")
    settings = {"webhook": {"file": "../url"}, "credentials": {"env": "HOOK_TOKEN"}}
    with Desk(tmp_path / "site", {"models": [report_model]}, alerts=settings, retention={"min_free_gb": 0}) as desk:
        yield desk


def arrive(desk, folder, patient_id="MRN77"):
    desk.send(study := Study(folder, patient_name="Zebedee^Z", patient_id="MRN77", accession="ACC88"))
    desk.hl7(oru(GLIOMA, patient_id=patient_id, accession="ACC88", name="Zebedee^Z"))
    return study


def age(desk, hours, *columns):
    with desk.site.records.write() as session:
        for column in columns:
            session.execute(update(column.class_).values({column: column - hours * 3600}))


def firing(desk):
    return {alert.key for alert in alerts(desk.site, health(desk.site))}


def test_metrics_count_what_is_on_record_and_name_no_patient(desk, tmp_path):
    desk.pacs.stop()
    study = arrive(desk, tmp_path / "a")
    text = exposition(desk.site).decode()
    samples = {
        (each.name.removeprefix("pacs_bridge_"), *sorted(each.labels.values())): each.value
        for family in text_string_to_metric_families(text)
        for each in family.samples
    }
    assert (samples["cases", "delivering"], samples["cases", "done"]) == (1, 0)
    assert (samples["queue_depth", "deliver"], samples["queue_depth", "analyse"]) == (1, 0)
    assert samples["failures", "failing_deliveries"] == 1
    assert samples["stage_seconds", "brain-mri", "classify_report", "median"] > 0
    assert 0 < samples["disk_free_bytes",] <= samples["disk_size_bytes",]
    assert [value for key, value in samples.items() if key[0] == "recent_findings"] == [1]
    assert not any(each in text for each in (*PRIVATE, study.uid))


def test_healthz_is_down_while_a_lane_has_no_worker(desk):
    def beat(*lanes):
        with desk.site.records.write() as session:
            for lane in lanes:
                session.merge(Mark(kind="heartbeat", name=f"a-host-{lane}-0", value=time.time() + 600))

    with console(desk.site) as url, Visitor(url) as visitor:
        assert visitor.get("/healthz").json()["status"] == "starting"
    desk.settings["jobs"] = {"heartbeat_seconds": 1e-6}
    desk.configure()
    with console(desk.site) as url, Visitor(url) as visitor:
        beat("dispatch")
        answer = visitor.get("/healthz")
        assert (answer.status_code, answer.json()["workers"]) == (503, {"dispatch": 1, "routine": 0})
        beat("routine")
        assert visitor.get("/healthz").raise_for_status().json()["status"] == "ok"


def test_an_ageing_hold_is_told_once_across_machines_and_so_is_its_end(desk, webhook, tmp_path):
    study = arrive(desk, tmp_path / "a", patient_id="OTHER")
    machines = [Site.open(desk.config) for _ in range(3)]
    watch(desk.site)
    assert webhook.bodies == []

    age(desk, 5, Event.at)
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(watch, machines * 2))
    [told] = webhook.bodies
    assert [alert["kind"] for alert in told["firing"]] == ["ageing_hold"]
    assert webhook.authorization == "Bearer t0ken"
    assert not any(each in json.dumps(told) for each in (*PRIVATE, study.uid))

    actions.dismiss(desk.site, desk.case(study).id, "ana")
    desk.settle()
    for site in machines:
        watch(site)
    assert [body["resolved"] for body in webhook.bodies] == [[], [{"kind": "ageing_hold", "subject": "cases"}]]


def test_an_alert_that_the_webhook_refused_is_sent_again_and_its_url_is_not_logged(desk, webhook, caplog):
    desk.settings["retention"] = {"min_free_gb": 1e9}
    desk.configure()
    webhook.status = 500
    watch(desk.site)
    assert "(500)" in caplog.text
    assert "s3cret" not in caplog.text
    webhook.status = 200
    watch(desk.site)
    assert [alert["kind"] for body in webhook.bodies for alert in body["firing"]] == ["low_disk"]


def test_silent_feeds_and_failing_deliveries_alert_only_after_their_time(desk, tmp_path):
    assert firing(desk) == set()
    desk.pacs.stop()
    study = arrive(desk, tmp_path / "a")
    assert firing(desk) == set()
    age(desk, 13, Result.failing_since, Message.received_at, Transfer.last_image_at)
    assert firing(desk) == {"failed_delivery pacs", "silent_feed hl7"}

    age(desk, 13, Transfer.last_image_at)
    desk.pacs.start()
    actions.retry(desk.site, desk.case(study).id, "ana")
    desk.hl7(oru(GLIOMA, accession="ANOTHER"))
    assert firing(desk) == {"silent_feed dicom"}


def test_analysis_that_fails_raises_an_alert_until_a_person_has_seen_to_it(desk, tmp_path, monkeypatch):
    monkeypatch.setattr("pacs_apps.run.run", lambda *_: 1 / 0)
    study = arrive(desk, tmp_path / "a")
    assert firing(desk) == {"failed_case cases"}
    actions.dismiss(desk.site, desk.case(study).id, "ana")
    desk.settle()
    assert firing(desk) == set()


@pytest.mark.parametrize(
    ("history", "alarming"),
    [
        ("." * 14 + "u" * 6, True),
        ("." * 15 + "u" * 5, False),
        ("u" * 5, False),  # too few to tell
        ("u" * 80, True),  # It does not become normal by lasting.
        ("u" * 20 + "." * 20, False),
        ("nnn." * 20, False),
        ("n..." * 15 + "n" * 20, True),
    ],
)
def test_abstentions_alert_when_they_rise(desk, history, alarming):
    [card] = desk.site.cards["brain-mri"]
    with desk.site.records.write() as session:
        for number, letter in enumerate(history, 1):
            abstention = {"u": "not_analysed", "n": "not_applicable", ".": None}[letter]
            finding = Finding(task="idh", model=card.name, model_version=card.version, abstention=abstention)
            session.add(Case(id=number, study_uid=f"1.{number}"))
            session.flush()
            outcome = Outcome(findings=(finding,)).model_dump(mode="json")
            for destination in ("pacs", "ris"):
                session.add(run := Run(case_id=number, route="brain-mri", destination=destination, outcome=outcome))
                run.finish("done")
    assert firing(desk) == ({f"rising_abstentions brain-mri/{card.name}/idh"} if alarming else set())


def test_a_webhook_that_is_no_url_is_refused():
    with pytest.raises(InputError, match="must be a URL"):
        AlertSettings(webhook="chat.example/hook").url()

"""An administrator's round, in a real browser, on a site that `serve` runs."""

import os
import signal
import socket
from pathlib import Path

import pytest

from tests.support.bridge import GLIOMA, Bridge, Desk, Study
from tests.support.browser import Visitor, chromium
from tests.support.hl7 import oru
from tests.support.outside import cli, wait_for

pytestmark = pytest.mark.acceptance
MARKUP = '<img src=x onerror="document.title=1">{{7*7}}'


def console_process(bridge):
    pid = bridge.process.pid
    children = set(map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split()))
    return next(iter(children - set(bridge.workers().values())), None)


def test_a_held_case_is_found_compared_and_linked(tmp_path, report_model):
    from pacs_bridge.console.access import hash_password

    users, limits = {"ana": hash_password("a long pass phrase")}, {"every_seconds": 0.5, "hold_hours": 1e-6}
    study = Study(
        tmp_path / "a", patient_name="Zebedee^<script>alert(1)</script>", patient_id="MRN77", description=MARKUP
    )
    with (
        Bridge(tmp_path, {"models": [report_model]}, web={"users": users}, alerts=limits) as bridge,
        chromium() as page,
    ):
        url, requests, complaints = f"http://127.0.0.1:{bridge.settings['web']['port']}", [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: complaints.append(message.text))
        bridge.hl7(oru(GLIOMA.replace("Marked", f"{MARKUP} marked"), patient_id="MRN78"))
        bridge.send(study)
        bridge.wait_for_state(study, "held")
        wait_for(lambda: "A case has been held" in bridge.log)

        page.goto(url)
        page.get_by_label("Name").fill("ana")
        page.get_by_label("Password").fill("a long pass phrase")
        page.get_by_role("button", name="Sign in").click()
        page.get_by_role("link", name="Needs a person").click()
        page.get_by_role("searchbox").fill("zebedee")
        page.get_by_role("button", name="Search").click()
        page.get_by_role("link", name="Clear the search").wait_for()
        page.get_by_role("link", name="Zebedee, <script>alert(1)</script>").click()
        assert "MRN78" in page.locator("tr.differs", has_text="Patient ID").inner_text()
        page.get_by_role("button", name="Link: it is this study's", exact=True).click()
        page.locator("h1 .pill.done").wait_for()  # The page refreshes itself.
        page.wait_for_load_state()

        assert MARKUP in page.locator("#report").inner_text()
        assert page.locator("mark").count()
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        assert page.get_by_alt_text("Summary image").is_visible()
        page.get_by_role("button", name="Audit log").click()
        assert "ana" in page.locator("tr", has_text="linked a report").inner_text()
        assert len(bridge.srs(study)) == 1
        assert complaints == []
        assert all(each.startswith(url) and not each.endswith("/x") for each in requests)
        assert not any(private in (" ".join(requests) + bridge.log).lower() for private in ("zebedee", "mrn7"))

        # A console that hangs delays no image, and one that dies is replaced.
        first = console_process(bridge)
        assert "libtorch" not in Path(f"/proc/{first}/maps").read_text()
        os.kill(first, signal.SIGSTOP)
        bridge.send(Study(tmp_path / "b", accession="A2"))
        os.kill(first, signal.SIGKILL)
        with Visitor(url) as visitor:
            assert visitor.get("/healthz").json()["status"] == "ok"


def test_serve_says_so_when_the_consoles_port_is_taken(tmp_path):
    desk = Desk(tmp_path)
    with socket.create_server(("127.0.0.1", desk.settings["web"]["port"])):
        done = cli("serve", "--config", desk.config, check=False)
    assert done.returncode
    assert "Cannot listen for the console" in done.stderr

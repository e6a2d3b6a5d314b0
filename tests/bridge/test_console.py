"""The console's pages and actions, over real HTTP, on a site that is worked by hand."""

import html
import re
import time
from datetime import date, timedelta

import pytest

from pacs_bridge.console.report_text import marked_sections
from pacs_bridge.harvest import Tally
from pacs_bridge.intake.messages import store_frame
from pacs_bridge.records.tables import Audit, Case, Fetch, Message, Result, Run, Verdict
from tests.support.bridge import GLIOMA, Desk, Study
from tests.support.browser import console, signed_in
from tests.support.hl7 import oru
from tests.support.outside import free_port

PAGES = ("/", "/unmatched", "/models", "/harvest", "/system", "/audit")


@pytest.fixture
def desk(tmp_path, report_model):
    ris = {"protocol": "mllp", "host": "127.0.0.1", "port": free_port()}
    with Desk(tmp_path / "site", {"models": [report_model]}, peers={"ris": ris}) as desk:
        yield desk


@pytest.fixture
def visitor(desk):
    with console(desk.site), signed_in(desk.site) as visitor:
        yield visitor


def words(page):
    assert page.status_code == 200, page.text
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", page.text)).split())


def listed(page):
    assert page.status_code == 200, page.text
    return [int(number) for number in re.findall(r'href="/cases/(\d+)"', page.text)]


def add(desk, *rows):
    with desk.site.records.write() as session:
        for row in rows:
            session.add(row)
            session.flush()


def test_a_finished_case_shows_its_findings_evidence_series_and_delivery(desk, visitor, tmp_path):
    assert "No study has come yet" in words(visitor.get("/"))
    assert all(words(visitor.get(path)) for path in PAGES)
    desk.send(study := Study(tmp_path / "a", patient_name="Doe^Jane"))
    desk.hl7(oru(GLIOMA))
    [result], case = desk.rows(Result), desk.case(study)
    [finding] = result.outcome["findings"]

    assert "Doe, Jane P1 MRI brain A1" in (worklist := words(visitor.get("/")))
    assert f"IDH status: IDH-{finding['label']}" in worklist
    page = visitor.get(f"/cases/{case.id}")
    for part in (f"If this is a glioma: IDH-{finding['label']}", "Result v1 of brain-mri to pacs", "Delivered", "t1"):
        assert part in words(page)
    assert finding["evidence"]
    assert set(re.findall("<mark>(.*?)</mark>", page.text)) == set(finding["evidence"])
    assert visitor.get(f"/cases/{case.id}/results/{result.id}.png").content.startswith(b"\x89PNG")
    assert finding["model_version"] in words(visitor.get("/models"))
    assert "classify report" in words(visitor.get("/system"))
    assert "admin viewed the case" in (log := words(visitor.submit("/audit", text="A1")))
    assert "service sent version 1 of brain-mri to pacs" in log
    assert "the worklist" not in log


def test_search_finds_names_as_people_type_them_and_keeps_them_out_of_the_url(desk, visitor):
    names = ["MÜLLER^ANNA", "O'Brien^Sean", "王^小明", "Mullins^Al"]
    add(
        desk,
        *(
            Case(study_uid=f"1.{n}", patient_name=name, patient_id=f"P{n}", accession=f"A{n}")
            for n, name in enumerate(names, 1)
        ),
    )
    expected = {
        "müller, anna": [1],
        "Mull": [4, 1],
        "o’brien": [2],
        "王小": [3],
        " p2\u200b": [2],
        "A3": [3],
        "1.4": [4],
    }
    for text, cases in (expected | {"%": [], "_": [], "' OR ''='": [], "\0": [4, 3, 2, 1]}).items():
        page = visitor.submit("/search", text=text)
        assert listed(page) == cases, text
        assert re.fullmatch(rb"(search=[\w-]{12})?", page.url.query)
    with signed_in(desk.site) as other:
        assert other.get(visitor.submit("/search", text="Mull").url).status_code == 410


def test_pages_and_filters_lose_and_repeat_no_case(desk, visitor, monkeypatch):
    numbers, states, now = range(1, 131), ("done", "held", "skipped", "failed", "waiting"), time.time()
    cases = (
        Case(study_uid=f"1.{n}", patient_name="Doe", state=states[n % 5], created_at=now - 86400 * (n <= 20) * 3)
        for n in numbers
    )
    add(desk, *cases, *(Run(case_id=n, route="brain-mri", destination=to) for n in numbers if n % 2 for to in "ab"))

    def every(**filters):
        page = visitor.submit("/search", **filters)
        found = listed(page)
        while older := re.search(r'rel="next" href="([^"]+)"', page.text):
            found += listed(page := visitor.get(html.unescape(older[1])))
        return found[::-1]

    assert every() == every(text="doe") == list(numbers)
    assert every(state="attention") == every(state="attention", text="d") == [n for n in numbers if n % 5 in (1, 3)]
    assert every(route="brain-mri") == every(route="brain-mri", text="d") == [n for n in numbers if n % 2]
    assert every(route="brain-mri", state="done") == [n for n in numbers if n % 10 == 5]
    monkeypatch.setattr("pacs_bridge.cases.worklist.SIFTED", 20)
    add(desk, Case(study_uid="2.1", state="skipped", reason="stroke: The route has no model."))
    assert every(route="stroke") == [131]
    assert every(route="brain-mri", text="doe", state="held") == [n for n in numbers if n % 10 == 1]
    assert every(route="brain-mri", state="attention") == [n for n in numbers if n % 10 in (1, 3)]
    assert every(until=date.today() - timedelta(2)) == list(range(1, 21))
    assert every(since=date.today() - timedelta(1), state="held") == [n for n in numbers if n > 20 and n % 5 == 1]
    for query in ("state=lost", "since=soon", "since=0001-01-01", f"before={10**30}", "route=%00"):
        assert visitor.get(f"/?{query}").status_code == 422


def test_only_the_report_that_was_shown_is_linked(desk, visitor, tmp_path):
    desk.send(study := Study(tmp_path / "a"))
    desk.hl7(oru(GLIOMA, patient_id="P2", name="Other^Person"))
    here = f"/cases/{desk.case(study).id}"
    page = visitor.get(here)
    assert "Patient ID P1 P2 Differs" in words(page)
    assert "Phantom, Head Other, Person Differs" in words(page)
    shown = re.search(r'name="particulars" value="(\w+)"', page.text)[1]
    desk.hl7(oru(GLIOMA, patient_id="P3"))

    assert "No report is holding this case" in words(visitor.submit(f"{here}/link"))
    page = visitor.submit(f"{here}/link", particulars=shown)
    assert [(each.particulars, each.belongs) for each in desk.rows(Verdict)] == [(shown, True)]
    visitor.submit(f"{here}/unlink", particulars=re.search(r'name="particulars" value="(\w+)"', page.text)[1])
    desk.settle()
    assert len(desk.srs(study)) == 1


def test_two_patients_in_one_study_are_shown_and_retry_says_why_it_cannot(desk, visitor, tmp_path):
    desk.send(study := Study(tmp_path / "a"))
    desk.send(study.rewritten(tmp_path / "b", PatientID="P2")[:1])
    here = f"/cases/{desk.case(study).id}"
    assert re.search("Whose images are these.* P1 .* P2", words(visitor.get(here)))
    assert "Send all of them again" in words(visitor.submit(f"{here}/retry"))
    visitor.submit(f"{here}/dismiss")
    desk.settle()
    assert desk.case(study).state == "dismissed"


def test_a_study_whose_files_cannot_be_read_keeps_its_page(desk, visitor, tmp_path, monkeypatch):
    desk.send(study := Study(tmp_path / "a"))
    monkeypatch.setattr("pacs_bridge.cases.facts.scan", lambda folder: (folder / "gone").read_bytes())
    page = words(visitor.get(f"/cases/{desk.case(study).id}"))
    assert "The images cannot be read: FileNotFoundError" in page
    assert "Retry" in page


def test_a_route_is_paused_and_a_models_results_withdrawn(desk, visitor, tmp_path):
    visitor.submit("/models/routes/brain-mri/pause")
    desk.send(study := Study(tmp_path / "a"))
    desk.hl7(oru(GLIOMA))
    assert "The route brain-mri is paused" in words(visitor.get("/"))
    assert desk.srs(study) == []
    visitor.submit("/models/routes/brain-mri/resume")
    desk.settle()

    version = desk.site.cards["brain-mri"][0].version
    assert "pacs 1 The route brain-mri still runs" in words(visitor.get("/models/withdraw", params={"model": version}))
    desk.settle()
    assert len(desk.srs(study)) == 1
    assert "Results being withdrawn: 1" in words(visitor.submit("/models/withdraw", model=version))
    desk.settle()
    assert "is withdrawn" in desk.srs(study)[1]
    page = words(visitor.get(f"/cases/{desk.case(study).id}"))
    assert "is withdrawn" in page
    assert "If this is a glioma" not in page
    assert "IDH status:" not in words(visitor.get("/"))
    assert {"paused the route", "resumed the route"} <= {each.action for each in desk.rows(Audit)}


def test_what_is_unmatched_is_listed_and_refused_messages_are_replayed(desk, visitor):
    store_frame(desk.site, oru(GLIOMA, accession="A404"), [], "An earlier profile could not read it.")
    store_frame(desk.site, b"<b>\xff", [], "Not HL7.")
    add(desk, Fetch(key="GONE", route="brain-mri", exam="{}", progress="failed", reason="The PACS has no such study."))
    assert "An earlier profile" in (page := words(visitor.get("/unmatched")))
    assert "GONE" in page
    assert "A404" not in page
    assert "<b>\\xff" in words(visitor.get("/unmatched/messages/2"))

    assert "1 now read, 1 still refused" in (page := words(visitor.submit("/unmatched/replay")))
    assert "A404" in page
    assert len(desk.rows(Message, Message.error.is_not(None))) == 1


def test_peers_are_tested_and_the_harvest_is_shown(desk, visitor):
    assert "pacs answers." in words(visitor.submit("/system/peers/pacs"))
    assert "ris failed the test" in words(visitor.submit("/system/peers/ris"))
    assert visitor.submit("/system/peers/other").status_code == 404
    desk.settings["harvest"] = {"source": "pacs", "dataset": "set", "modality": "MR", "since": "2020-01-01"}
    desk.settings["web"]["port"] = free_port()
    desk.configure()
    Tally(pairs=1234, reached=date(2024, 5, 1), left_out={"no final report": 7}).save(desk.site)
    with console(desk.site), signed_in(desk.site) as later:
        page = words(later.get("/harvest"))
    assert all(part in page for part in ("Pairs in the dataset 1,234", "Reached 2024-05-01", "no final report 7"))


@pytest.mark.parametrize(
    "text", ["", "???", GLIOMA, "HISTORY: Fits.\r\nFINDINGS: A mass, called to Dr Lee.\n\nADDENDUM: None. "]
)
def test_marking_a_report_leaves_none_of_it_out(text):
    assert "".join(piece for section in marked_sections(text, ["A mass"]) for piece, _ in section.pieces) == text

from datetime import datetime

import pytest

from pacs_hl7.intake import read_messages
from tests.support.hl7 import message, obx, oru, pid, report_of, result, segment


@pytest.mark.parametrize(
    ("overall", "line", "status"),
    [
        ("F", "F", "final"),
        ("Final", "Final", "final"),
        ("", "F", "final"),
        ("C", "F", "corrected"),
        ("F", "B", "addendum"),
        ("F", "P", "preliminary"),
        ("R", "F", "preliminary"),
        ("A", "F", "preliminary"),
        ("Wet Read", "Wet Read", "preliminary"),
        ("Not Final", "F", "preliminary"),
        ("", "", "preliminary"),
        ("X", "F", "cancelled"),
        ("C", "D", "cancelled"),
        ("F", "W", "wrong_patient"),
    ],
)
def test_the_more_cautious_status_holds(overall, line, status):
    report = report_of(result(obx("Mass.", line), status=overall))
    assert (report.status, report.text) == (status, "" if status in ("cancelled", "wrong_patient") else "Mass.")


def test_final_without_resending_has_no_text():
    report = report_of(result(obx("", "U")))
    assert (report.status, report.text) == ("final", "")


def test_correction_without_text_signs_nothing():
    assert report_of(result(status="C")).status == "preliminary"


def test_deleted_line_is_left_out_and_signs_nothing():
    lines = obx("Right mass.", "D"), obx("Left mass.", "")
    assert (report_of(result(*lines)).status, report_of(result(*lines)).text) == ("corrected", "Left mass.")
    assert report_of(result(*lines, status="")).status == "preliminary"
    assert report_of(result(*lines, status="P")).status == "preliminary"


@pytest.mark.parametrize(
    ("lines", "text"),
    [
        ([obx("Also a cyst.", code="&ADT")], "ADDENDUM:\nAlso a cyst."),
        ([obx("Also a cyst.", code="&ADN"), obx("Mass.", code="&GDT")], "Mass.\n\nADDENDUM:\nAlso a cyst."),
        ([obx("Mass."), obx("Also a cyst.", "B")], "Mass.\n\nADDENDUM:\nAlso a cyst."),
        ([obx("Mass.~ADDENDUM: Also a cyst.")], "Mass.\nADDENDUM: Also a cyst."),
    ],
)
def test_addendum_with_or_without_the_body(lines, text):
    report = report_of(result(*lines))
    assert (report.status, report.text) == ("addendum", text)
    assert report_of(result(*lines, status="P")).status == "preliminary"


def test_empty_addendum_heading_of_a_template_is_no_addendum():
    assert report_of(result(obx("Mass.~Addendum: None."))).status == "final"


def document(event, completion):
    txa = segment("TXA", {15: "A9", 17: completion})
    return message(f"MDM^{event}", pid(), txa, obx("Mass.", ""))


@pytest.mark.parametrize(
    ("event", "completion", "status"),
    [
        ("T02", "AU", "final"),
        ("T02", "DI", "preliminary"),
        ("T06", "LA", "addendum"),
        ("T10", "AU", "corrected"),
        ("T10", "", "preliminary"),
        ("T11", "AU", "cancelled"),
    ],
)
def test_document_status(event, completion, status):
    report = report_of(document(event, completion))
    assert (report.status, report.exam.accessions) == (status, ("A9",))


def test_notice_of_a_document_without_its_text_signs_nothing():
    assert read_messages(document("T09", "AU"))[0].items == ()


def test_withdrawal_with_the_first_versions_time_counts_from_when_it_was_sent():
    raw = oru("", status="X", time=datetime(2026, 3, 2, 9), msh={7: "20260305120000"})
    assert read_messages(raw)[0].items[0].reported_at.replace(tzinfo=None) == datetime(2026, 3, 5, 12)

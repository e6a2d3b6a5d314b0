from dataclasses import replace
from datetime import UTC, date, datetime

import pytest
from hl7apy.parser import parse_message

from pacs_hl7.messages import Exam, Patient, PatientId
from pacs_hl7.outbound import HL7_VERSIONS, report_oru, result_oru
from tests.support.hl7 import obx, report_of, result

TIME = datetime(2024, 3, 5, 10, tzinfo=UTC)
PATIENT = Patient((PatientId("7|1", "A&B"),), "张^伟", date(1960, 2, 3), "M")
EXAM = Exam(PATIENT, ("A1",), "1.2.3", date(2024, 3, 4), "MR", "MRI HEAD & NECK")


def ours(*sentences, **options):
    return result_oru(EXAM, sentences, control_id="C1", version=2, time=TIME, production=True, **options)


@pytest.mark.parametrize("version", [HL7_VERSIONS[0], "2.5.1"])
def test_result_is_valid_and_never_final(version):
    raw = ours("IDH mutant, 81%.", hl7_version=version)
    assert parse_message(raw.decode().rstrip()).validate()
    segments = [line.split("|") for line in raw.decode().split("\r")]
    assert [each[25] for each in segments if each[0] == "OBR"] == ["P"]
    assert {each[11] for each in segments if each[0] == "OBX"} == {"O", "P"}
    report = report_of(raw)
    assert replace(report.exam, description=EXAM.description) == EXAM
    assert report.text.endswith("replaces the earlier automated results.\nIDH mutant, 81%.")


def test_text_cannot_become_fields_segments_or_escapes():
    text = "a|b^c&d ~5 \\F\\ \\.br\\ \\"
    raw = ours(text, "x\rOBX|9|TX|||y||||||F\x1c\r\x0b")
    assert text in report_of(raw).text.splitlines()
    assert b"\rOBX|9|" not in raw
    assert b"\x1c" not in raw


def test_result_is_recognised_when_it_comes_back_signed_or_recoded():
    raw = ours("IDH mutant.").replace(b"|P\r", b"|F\r")
    assert report_of(raw).machine_made
    assert report_of(raw.replace(b"99PACSBRIDGE", b"L")).machine_made


def test_our_lines_are_left_out_of_a_radiologists_report():
    report = report_of(result(obx("Left mass."), obx("IDH mutant.", "P", "AIRESULT^^99PACSBRIDGE")))
    assert (report.text, report.status, report.machine_made) == ("Left mass.", "final", False)


def test_demo_report_reads_as_a_radiologists():
    report = report_of(report_oru(EXAM, "FINDINGS:\n\nMass.", control_id="C2", time=TIME))
    assert (report.exam, report.text, report.status) == (EXAM, "FINDINGS:\n\nMass.", "final")
    assert not report.machine_made

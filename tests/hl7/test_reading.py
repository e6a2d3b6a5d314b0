"""Encodings, identities and text."""

import base64
import subprocess
import sys
from datetime import UTC, date, datetime

import pytest

from pacs_hl7.intake import read_messages
from pacs_hl7.messages import Order, PatientId, PatientMerge, UnreadableMessage
from pacs_hl7.profile import Profile
from pacs_hl7.segments import looks_like_hl7
from tests.support.hl7 import merge, message, obx, order, oru, pid, report_of, result, segment

PDF = base64.b64encode(b"%PDF-1.4\n" + bytes(range(256))).decode()


def exam(fields, *more):
    return report_of(message("ORU^R01", pid(), segment("OBR", fields), obx("Normal."), *more)).exam


def test_report_names_its_patient_and_study():
    raw = oru("Mass.", patient_id="7", issuer="NGH", accession="A77", study_uid="1.2.3", birth_date=date(1960, 2, 3))
    report = report_of(raw)
    assert report.exam.patient.ids == (PatientId("7", "NGH"),)
    assert (report.exam.patient.birth_date, report.exam.patient.name) == (date(1960, 2, 3), "Phantom^Pat")
    assert (report.exam.accessions, report.exam.study_uid, report.exam.modality) == (("A77",), "1.2.3", "MR")


@pytest.mark.parametrize(
    ("fields", "accessions"),
    [
        ({2: "111^SYS", 3: "2222", 18: "A3333"}, ("A3333", "2222", "111")),
        ({2: "1111", 3: "2222", 18: "CHEST"}, ("2222", "1111")),
        ({3: "2222", 18: "RAD ROOM 5"}, ("2222",)),
        ({3: "2222", 18: "CT2"}, ("2222", "CT2")),
        ({2: "0000", 3: '""', 18: "CHEST"}, ()),
    ],
)
def test_words_and_placeholders_are_no_accession_numbers(fields, accessions):
    assert exam(fields).accessions == accessions


def test_exam_date_is_neither_the_orders_nor_the_reports():
    others = {6: "20240101", 22: "20240309", 27: "^^^20240309", 36: "20240309"}
    assert exam(others).exam_date is None
    assert exam(others | {7: "202403051010"}).exam_date == date(2024, 3, 5)


def test_two_study_uids_are_not_chosen_between():
    own, prior = (obx(uid, "O", "113014^DICOM Study^DCM", "ST") for uid in ("1.2.3", "1.2.4"))
    assert exam({3: "1"}, own).study_uid == "1.2.3"
    assert exam({3: "1"}, own, prior).study_uid == ""


def test_patient_ids_keep_their_issuers_and_leave_out_accounts():
    patient = segment("PID", {2: "7", 3: "7^^^NGH^MR~8^^^&1.2.9&ISO~9^^^NGH^AN", 7: "00000000"})
    read = report_of(message("ORU^R01", patient, "OBR|1", obx("Normal."))).exam.patient
    assert read.ids == (PatientId("7", "NGH"), PatientId("8", "1.2.9"))
    assert read.birth_date is None


def test_time_without_offset_takes_the_senders():
    raw = message("ORU^R01", pid(), segment("OBR", {22: "202403051000"}), obx("x"), time="202403051001+0800")
    assert report_of(raw).reported_at == datetime(2024, 3, 5, 2, tzinfo=UTC)


@pytest.mark.parametrize(
    ("sent", "text"),
    [
        (r"a\F\b\S\c\T\d\R\e\E\f\.br\g \H\h\N\ \XC2B1\ \XC2\\XB1\ ", "a|b^c&d~e\\f\ng h ± ±"),
        ("T2^ signal & edema~second line", "T2^ signal & edema\nsecond line"),
        ("measures ~5 mm (~2 ml) ~1. Mass", "measures ~5 mm (~2 ml) \n1. Mass"),
        (r"left\right 3\4", r"left\right 3\4"),
        ("one\r\n\r\ntwo\nthree\x0bfour", "one\n\ntwo\nthree\nfour"),
        ("left | right | both", "left | right | both"),
    ],
)
def test_text_is_read_whole(sent, text):
    report = report_of(result(obx(sent), status=""))
    assert (report.text, report.status) == (text, "final")


def test_other_delimiters_and_the_truncation_character():
    raw = oru("a^b", version="2.8").replace(b"^~\\&", b"^~\\&#").replace(b"|", b"!")
    assert report_of(raw).text == "a^b"


@pytest.mark.parametrize(
    ("declared", "charset", "text"),
    [
        ("", "utf-8", "左侧额叶 ±"),
        ("8859/1", "cp1252", "Größe ±2 – “gut”"),
        ("GB 18030-2000", "gb18030", "東區億診"),  # These hold the bytes of | and \.
        ("~ISO IR87", "iso2022_jp", "日本の放射線"),
    ],
)
def test_character_set_is_decoded_before_splitting(declared, charset, text):
    raw = oru(text, name=f"{text[:2]}^A", accession="A9", charset=charset, msh={4: text, 18: declared})
    report = report_of(raw)
    assert (report.text, report.exam.patient.name, report.exam.accessions) == (text, f"{text[:2]}^A", ("A9",))


def test_undeclared_character_set_is_refused_until_the_profile_names_it():
    raw = oru("左侧额叶", charset="gb18030")
    with pytest.raises(UnreadableMessage, match="charset"):
        read_messages(raw)
    assert report_of(raw, Profile(charset="gb18030")).text == "左侧额叶"


@pytest.mark.parametrize(
    "saved",
    [
        lambda a, b: (a + b).replace(b"\r", b"\n"),
        lambda a, b: b"\xef\xbb\xbf" + (a + b"\r\r" + b).replace(b"\r", b"\r\n") + b"\x1a",
        lambda a, b: b"\xef\xbb\xbf" + a + b"\xef\xbb\xbf" + b.rstrip(),
        lambda a, b: b"\x0b" + a + b"\x1c\r\x0b" + b + b"\x1c\r",
        lambda a, b: b"FHS|^~\\&\rBHS|^~\\&\r" + a + b + b"BTS|2\rFTS",
    ],
)
def test_files_read_however_they_were_saved(saved):
    first, second = oru("One.\n\nTwo."), order()
    assert read_messages(saved(first, second)) == read_messages(first) + read_messages(second)


def test_sections_marked_by_code_get_headings_and_the_body_comes_first():
    lines = [obx("Glioma.", code="&IMP"), obx("Moved.", code="&TCM"), obx("Left frontal mass.", code="X&GDT")]
    assert report_of(result(*lines)).text == "Left frontal mass.\n\nIMPRESSION:\nGlioma.\n\nNOTE:\nMoved."
    assert report_of(result(obx("Impression: glioma.", code="&IMP"))).text == "Impression: glioma."


@pytest.mark.parametrize(
    "document",
    [
        [obx(f"^Application^PDF^Base64^{PDF}", kind="ED")],
        [obx(f"^Application^PDF^Base64^{PDF}")],
        [obx(PDF[at : at + 76]) for at in range(0, len(PDF), 76)],
        [obx(r"{\rtf1\ansi Mass.\par}", kind="FT")],
        [obx("https://ris.example/1", kind="RP")],
    ],
)
def test_embedded_documents_are_never_text(document):
    assert report_of(result(obx("Mass."), *document, obx("No shift."))).text == "Mass.\nNo shift."
    with pytest.raises(UnreadableMessage, match="PDF"):
        read_messages(result(*document))


def test_embedded_plain_text_and_cda_are_read():
    cda = b'<a xmlns="urn:hl7-org:v3"><section><title>Findings</title><text>Left<br/>mass</text></section></a>'
    for media, content, text in (("text^plain", b"Mass.", "Mass."), ("text^xml", cda, "Findings:\nLeft\nmass")):
        value = f"^{media}^Base64^{base64.b64encode(content).decode()}"
        assert report_of(result(obx(value, kind="ED"))).text == text


def test_each_exam_keeps_its_own_patient_and_text():
    first, second, third = (segment("OBR", {3: number, 25: "F"}) for number in ("1", "2", "3"))
    raw = message("ORU^R01", pid("P1"), first, obx("Head."), second, pid("P2"), third, obx("Knee."))
    read = [(each.exam.patient.ids[0].value, each.exam.accessions, each.text) for each in read_messages(raw)[0].items]
    assert read == [("P1", ("1",), "Head."), ("P1", ("2",), ""), ("P2", ("3",), "Knee.")]


def test_one_text_covers_the_exams_before_it_but_its_study_uid_does_not():
    head, neck = (segment("OBR", {3: number, 25: "F"}) for number in ("1", "2"))
    raw = message("ORU^R01", pid(), head, neck, obx("1.2.3", code="113014"), obx("Both."))
    assert [(each.text, each.exam.study_uid) for each in read_messages(raw)[0].items] == [
        ("Both.", ""),
        ("Both.", "1.2.3"),
    ]


def test_orders_and_merges():
    (placed,) = read_messages(order(accession="A5", cancelled=True))[0].items
    assert isinstance(placed, Order)
    assert (placed.exam.accessions, placed.cancelled) == (("A5",), True)
    for event in ("A40", "A47"):
        items = read_messages(merge(prior="1", surviving="2", issuer="N", event=event))[0].items
        assert items == (PatientMerge((PatientId("1", "N"),), (PatientId("2", "N"),)),)


def test_other_types_are_ignored_and_training_is_marked():
    (read,) = read_messages(message("ADT^A08", pid(), processing="T"))
    assert (read.type, read.items, read.production) == ("ADT^A08", (), False)


@pytest.mark.parametrize(
    ("raw", "cause"),
    [
        (b"", "empty"),
        (b"FINDINGS: Phantom", "MSH"),
        (message(""), "MSH-9"),
        (message("ORU^R01", "OBR|1"), "PID"),
        (message("ORU^R01", pid()), "OBR"),
        (message("MDM^T02", pid()), "TXA"),
        (message("ADT^A40", pid(), "MRG|"), "MRG-1"),
        (result(obx("First half"), "DSC|2"), "continued"),
        (message("ORU^R01", pid(), *["OBR|1"] * 201), "200 exams"),
        pytest.param(result(*["NTE|"] * 100_000), "100000 segments", id="long"),
    ],
)
def test_refusal_names_the_cause_and_no_patient(raw, cause):
    with pytest.raises(UnreadableMessage, match=cause) as refusal:
        read_messages(raw)
    assert "Phantom" not in str(refusal.value)


def test_identifiers_cover_patient_relatives_staff_and_places():
    raw = message(
        "ORU^R01",
        segment("PID", {3: "4711", 5: "Okafor^Ada", 7: "19600203", 11: "12 Elm Grove^^Leeds^NY", 13: "555-0100"}),
        "NK1|1|Okafor^Chidi",
        segment("PV1", {3: "^^^Mercy West", 7: "D77^Lindqvist^Bo"}),
        segment("OBR", {3: "A123", 18: "CHEST", 32: "&Rao&Uma"}),
        obx("Normal."),
    )
    assert set(read_messages(raw)[0].identifiers[:-1]) == {
        *("NORTHFIELD", "4711", "Okafor^Ada", "19600203", "12 Elm Grove", "Leeds", "555-0100", "Okafor^Chidi"),
        *("Mercy West", "D77", "Lindqvist^Bo", "A123", "Rao^Uma"),
    }


def test_listening_does_not_load_hl7apy():
    subprocess.run([sys.executable, "-c", "import sys, pacs_hl7.mllp; assert 'hl7apy' not in sys.modules"], check=True)


@pytest.mark.parametrize(
    ("text", "is_hl7"),
    [
        ("Exported today\nMSH|^~\\&|RIS", True),
        ("MSH#*~\\&#RIS", True),
        ("PID|1||4711\rOBX|1|TX|||A mass.", True),
        ("Raised (alpha-MSH), with a mass. MSH（促黑素）", False),
    ],
)
def test_hl7_is_told_from_text_below_a_title_or_without_its_header(text, is_hl7):
    assert looks_like_hl7(text.encode()) == is_hl7

"""Every public message is read with no text lost, or refused for a true reason."""

import json
import re

import pytest

from pacs_hl7.intake import read_messages
from pacs_hl7.messages import Report, UnreadableMessage
from pacs_hl7.profile import Profile
from tests.support.outside import data

ONLY_A_PDF = {"dcm4che__ORU_R01-PDF", "msfhir__MDM-T02-01", "msfhir__MDM-T06-01", "msfhir__MDM-T10-01"}


@pytest.fixture(scope="module")
def public():
    files = {path.stem: path.read_bytes() for path in data("hl7").glob("*.hl7")}
    lines = data("hl7/scout-bulk.jsonl").read_text().splitlines()
    return files | {f"scout-{at}": json.loads(line)["latin1"].encode("latin-1") for at, line in enumerate(lines)}


def words_sent(text):
    """Of each textual OBX, found without the reader's help."""
    fields = [line.split("|") for line in re.split(r"[\r\n]", text) if line.startswith("OBX|")]
    values = [each[5] for each in fields if len(each) > 5 and each[2] in ("TX", "FT", "ST")]
    return {word for value in values for word in re.findall(r"[^\W\d]+", re.sub(r"\\[.\w]{1,4}\\", " ", value))}


def test_no_text_is_lost_and_each_refusal_is_true(public):
    refused = set()
    for name, raw in public.items():
        charset = "cp1252" if b"|8859" in raw[:300] else "utf-8"
        try:
            messages = read_messages(raw)
        except UnreadableMessage as error:
            if "PDF" in str(error):
                refused.add(name)
                continue
            with pytest.raises(UnicodeDecodeError):
                raw.decode()
            messages = read_messages(raw, Profile(charset=(charset := "cp1252")))
        if reports := [item for each in messages for item in each.items if isinstance(item, Report)]:
            read = set(re.findall(r"[^\W\d]+", "\n".join(report.text for report in reports)))
            assert words_sent(raw.decode(charset, "replace")) <= read, name
    assert len(public) > 950
    assert refused == ONLY_A_PDF


def test_epic_style_feed_needs_no_profile(public):
    for name, raw in public.items():
        if name.startswith("scout") and raw.isascii():
            ((report,),) = (each.items for each in read_messages(raw))
            request = re.search(rb"[\r\n]OBR\|[^\r\n]*", raw)[0].decode().split("|")
            assert report.exam.accessions[0] == request[3], name
            assert "CHEST" not in report.exam.accessions
            assert report.exam.patient.ids, name
            signed = bool(re.search(rb"\|Final\||\|\|F([\r\n]|$)", raw))
            assert (report.status != "preliminary") == signed, name


def test_japanese_order_is_read(public):
    exam = read_messages(public["ssmix2__OMG-11"])[0].items[0].exam
    assert (exam.patient.name, exam.accessions[0], exam.modality) == ("患者^花子", "A201112200030001", "US")

from datetime import UTC, datetime
from pathlib import Path

import pytest

from pacs_hl7.intake import read_messages
from pacs_hl7.messages import PatientId, UnreadableMessage
from pacs_hl7.profile import Profile, ProfileError, load_profile
from tests.support.hl7 import message, obx, pid, report_of, result, segment

EXAMPLE = Path(__file__).parents[2] / "config/ris-profile.yaml"


def test_example_profile_shows_every_key_and_reads_its_dialect():
    profile = load_profile(EXAMPLE)
    assert profile.model_fields_set == set(Profile.model_fields)
    request = segment("OBR", {3: "999", 20: "A5", 22: "202401051000", 25: "已审核"})
    lines = obx("占位", "", "DESC"), obx("胶质瘤", "", "DIAG"), obx("300", "", "FEE")
    report = report_of(message("ORU^R01", pid("7", issuer="HIS"), request, *lines, charset="gb18030"), profile)
    assert (report.status, report.text) == ("final", "FINDINGS:\n占位\n\nIMPRESSION:\n胶质瘤")
    assert (report.exam.accessions, report.exam.patient.ids) == (("A5",), (PatientId("7", "HOSPITAL"),))
    assert report.reported_at == datetime(2024, 1, 5, 2, tzinfo=UTC)


def test_report_in_notes_is_refused_until_the_profile_expects_it():
    raw = result("NTE|1||Left mass.")
    with pytest.raises(UnreadableMessage, match="text_in_notes"):
        read_messages(raw)
    assert report_of(raw, Profile(text_in_notes=True)).text == "Left mass."


def test_feed_with_no_status_can_be_declared_final():
    assert report_of(result(obx("Mass.", ""), status=""), Profile(missing_status="final")).status == "final"


@pytest.mark.parametrize(
    ("written", "named"),
    [
        ("acession: [OBR-3]", "acession"),
        ("accession: [OBR3]", "accession"),
        ("charset: utf-16", "charset"),
        ("timezone: Mars/Olympus", "timezone"),
        ("statuses: {Z: done}", "statuses.Z"),
        ("a: [", "not valid YAML"),
    ],
)
def test_wrong_profile_names_its_fault(tmp_path, written, named):
    (path := tmp_path / "ris.yaml").write_text(written)
    with pytest.raises(ProfileError, match=named):
        load_profile(path)

"""Known identifiers and patterns, beside a named-entity model that finds nothing."""

import pytest
import torch
from pydicom import Dataset
from transformers import BertConfig, BertForTokenClassification, BertTokenizer
from typer.testing import CliRunner

from pacs_bridge.cli.deidentify import app
from pacs_bridge.deidentify import Scrubber, ScrubbingUnavailable, header_identifiers, report_for_dataset
from pacs_bridge.deidentify.header import row_identifiers
from pacs_hl7.intake import read_messages
from pacs_models.tables import read_table
from tests.support.hl7 import message, obx, oru, pid, segment


def blind_model(folder, labels=("O", "B-PER")):
    sizes = {"vocab_size": 6, "hidden_size": 4, "num_hidden_layers": 1, "num_attention_heads": 1}
    network = BertForTokenClassification(BertConfig(**sizes, intermediate_size=4, id2label=dict(enumerate(labels))))
    network.classifier.bias.data = torch.tensor([100.0, 0.0])
    network.save_pretrained(folder)
    tokens = ("[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "the")
    BertTokenizer(vocab={token: at for at, token in enumerate(tokens)}).save_pretrained(folder)
    return folder


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return blind_model(tmp_path_factory.mktemp("entities"))


@pytest.fixture(scope="module")
def scrubber(model):
    return Scrubber(model)


@pytest.mark.parametrize(
    ("known", "spellings"),
    [
        ("Okafor^Ada^Ngozi", ["ada okafor", "OKAFOR, ADA", "Okafor^Ada", "ngozi", "Oka\u200bfor"]),
        ("Ada Okafor", ["okafor ada"]),
        ("Müller-Lüdenscheid^Zoë", ["MULLER", "mueller", "zoe", "Mu\u0308ller"]),
        ("O'Brien^", ["obrien", "O’BRIEN"]),
        ("ΑΣΤΡΙΝΊΔΗΣ^", ["Αστρινίδης"]),
        ("Zhang^Wei Ming=张^伟明", ["zhangweiming", "weiming zhang", "张伟明", "张 伟明", "伟明"]),
        ("White^John", ["john white", "white, john", "WHITE"]),
        ("Northfield General Hospital", ["northfield", "NORTHFIELD GENERAL HOSPITAL"]),
        ("12 Elm Grove", ["12 elm grove"]),
        ("0004711", ["4711", "000-47-11"]),
        ("ab12cd", ["AB12CD", "AB-12-CD"]),
        ("19640121", ["21 01 64", "21 1 64", "21jan64"]),
    ],
)
def test_known_identifier_goes_in_any_spelling(scrubber, known, spellings):
    for spelling in spellings:
        words = scrubber.scrub(f"seen: {spelling}; stable", [known]).split()
        assert words[0] == "seen:"
        assert set(words[1:-1]) <= {"[NAME];", "[PLACE];", "[ID];", "[DATE];"}, spelling


@pytest.mark.parametrize(
    ("spellings", "stand_in"),
    [
        (["3/4/21", "21.01.1964", "2020-01-05T10:00", "Jan. 5th, 2020", "5-Jan-20", "05JAN2020", "03/2021"], "[DATE]"),
        (["fifth of March 2020", "6 May 2020", "2023年5月6日", "二〇二三年五月六日", "２０２３－０５－０６"], "[DATE]"),
        (["(555) 010-2000", "+44 20 7946 0000", "a.b@example.org", "https://example.org/a?b=1"], "[CONTACT]"),
        (["MRN: AB-123", "123-45-6789", "11010519491231002X", "HP-678901"], "[ID]"),
        (["Dr. Priya Rao", "DR. RAO", "Anna Klein, M.D.", "Sarah P., MD"], "[NAME]"),
        (["St. Mary's Hospital", "123 Maple Street", "北京协和医院"], "[PLACE]"),
    ],
)
def test_shape_gives_an_unknown_identifier_away(scrubber, spellings, stand_in):
    for spelling in spellings:
        assert scrubber.scrub(f"seen: {spelling}; stable").replace("].", "]") == f"seen: {stand_in}; stable"


def test_chinese_names_and_numbers_go_and_the_findings_stay(scrubber):
    findings = "左侧额叶见约3.2×2.1cm占位，白质水肿，Willis环未见异常。患者高血压。请临床医生结合，建议上级医院就诊。"
    scrubbed = scrubber.scrub(f"患者张伟，男，92岁，住院号：ZY01。{findings}已告知李建国主任及王医生。")
    assert scrubbed == f"患者[NAME]，男，90+岁，住院号：[ID]。{findings}已告知[NAME]主任及[NAME]医生。"


def test_eponyms_and_measurements_stay_even_for_their_namesakes(scrubber):
    text = (
        "The circle of Willis, Sylvian fissure, foramen of Monro and vein of Labbé. Chiari I malformation. "
        "White matter signal may represent a long left M1 clot in a 12 x 10-14 mm, 120000 mm3 mass, 1.25 times "
        "larger than in 2019. T2/FLAIR, 1p/19q, IDH1 R132H, C5-6, 10/20/30 mm, ASPECTS 9/10, 50-69%, b1000."
    )
    known = ["Willis^Monro", "White^May", "Long^Ina", "Chiari^", "Left^Brain", "M1", "T2", "125", "120000"]
    assert scrubber.scrub(f"{text} Told willis.", known) == f"{text} Told [NAME]."


def test_name_does_not_take_the_side_with_it(scrubber):
    assert scrubber.scrub("Called to Dr. Jones\nLeft frontal mass.") == "Called to [NAME]\nLeft frontal mass."


def test_name_found_once_goes_everywhere(scrubber):
    assert scrubber.scrub("Dr. Nwosu called; nwosu agrees.") == "[NAME] called; [NAME] agrees."


def test_ages_over_89_are_capped(scrubber):
    scrubbed = scrubber.scrub("A 93-year-old; 89 years old; aged 101; ninety-two years; 95% stenosis")
    assert scrubbed == "A 90+-year-old; 89 years old; aged 90+; 90+ years; 95% stenosis"


def test_only_findings_impression_and_addendum_enter_a_dataset(scrubber):
    text = (
        "HISTORY: Headache, a known pilot.\nFINDINGS: Left frontal mass in okafor.\nIMPRESSION: Glioma.\n"
        "Electronically signed by Bo Lindqvist\nADDENDUM: There is also a small cyst."
    )
    (message,) = read_messages(oru(text, name="Okafor^Ada"))
    assert report_for_dataset(message.items[0].text, message.identifiers, scrubber) == (
        "FINDINGS:\nLeft frontal mass in [NAME].\n\nIMPRESSION:\nGlioma.\n\nADDENDUM:\nThere is also a small cyst."
    )
    assert report_for_dataset("HISTORY: Headache.", (), scrubber) == ""


def test_header_gives_names_at_any_depth_and_no_clinical_words():
    header, nested = Dataset(), Dataset()
    nested.RequestingPhysician = "Rao"
    header.RequestAttributesSequence = [nested]
    header.PatientName, header.OtherPatientIDs, header.PatientID = "Okafor^Ada", ["4711", "4712"], ""
    header.InstitutionName, header.PatientBirthDate, header.StudyDescription = "Northfield", "19640121", "MRI BRAIN"
    assert set(header_identifiers(header)[:-1]) == {"Rao^", "Okafor^Ada^", "4711", "4712", "Northfield", "19640121"}


def test_lower_case_name_from_any_text_of_a_header_goes_and_its_clinical_words_stay(scrubber):
    header = Dataset()
    header.PatientComments, header.ImageComments = "Lives with sister Wanjiru, 王小芳", "bed kq4471, b1000"
    header.StudyDescription, header.AdditionalPatientHistory = "High grade glioma, left thalamic", "胶质瘤"
    header.add_new(0x00111001, "LO", "op_brandvold2")
    header.add_new(0x00111002, "UN", b"Quarnley\0")
    text = "High grade left thalamic glioma on b1000, 胶质瘤; {}; {}; {}; {}; {}."
    scrubbed = scrubber.scrub(
        text.format("wanjiru", "brandvold", "quarnley", "王小芳", "kq4471"), header_identifiers(header)
    )
    assert scrubbed == text.format(*["[NAME]"] * 4, "[ID]")


def test_lower_case_name_from_any_field_of_a_message_goes_and_the_reports_own_words_stay(scrubber):
    about = pid(), "NTE|1||Carer is Wanjiru", "ZPV|1|Quarnley", segment("OBR", {3: "A1", 13: "ask Brandvold", 25: "F"})
    (read,) = read_messages(message("ORU^R01", *about, obx("wanjiru; quarnley; brandvold; sinuous"), "NTE|1||sinuous"))
    assert scrubber.scrub(read.items[0].text, read.identifiers) == "[NAME]; [NAME]; [NAME]; sinuous\n\nNOTE:\nsinuous"


def test_no_scrubber_without_a_model_that_finds_people(tmp_path):
    with pytest.raises(ScrubbingUnavailable, match="cannot be loaded"):
        Scrubber(tmp_path)
    with pytest.raises(ScrubbingUnavailable, match="people"):
        Scrubber(blind_model(tmp_path, ("NEGATIVE", "POSITIVE")))


@pytest.mark.parametrize(("file", "cause"), [("tokenizer.json", "vocabulary"), ("tokenizer_config.json", "_config")])
def test_no_scrubber_from_a_model_that_has_lost_part_of_its_tokenizer(tmp_path, file, cause):
    (blind_model(tmp_path) / file).unlink()
    with pytest.raises(ScrubbingUnavailable, match=cause):
        Scrubber(tmp_path)


def test_command_writes_the_same_table_scrubbed(model, tmp_path):
    (table := tmp_path / "in.csv").write_text(
        "ID;Text;Patient Name;Next of kin\n007;okafor, seen 3/4/21 by nwosu;Ada Okafor;Nwosu\n008\n"
    )
    arguments = [str(table), "--model", str(model), "--known", "Next of kin", "--out"]
    assert CliRunner().invoke(app, [*arguments, str(tmp_path / "out.csv")]).exit_code == 0
    written = read_table(tmp_path / "out.csv")
    assert written.headers == ("ID", "Text", "Patient Name", "Next of kin")
    assert [(row["id"], row["text"]) for row in written.rows] == [("007", "[NAME], seen [DATE] by [NAME]"), ("008", "")]
    assert "the table itself" in str(CliRunner().invoke(app, [*arguments, str(table)]).exception)


@pytest.mark.parametrize("column", ["id", "patient_id", "nhsid", "study_uid", "mrn"])
def test_column_named_for_a_number_tells_the_scrubber_its_cell(column):
    assert "QX7" in row_identifiers({column: "QX7"})
    assert row_identifiers({"modality": "CT", "idh": "mutant"}) == []

import numpy as np
import pytest
from PIL import Image

from pacs_apps.results.canvas import Canvas, width_of, wrap
from pacs_apps.results.capture import save_png
from pacs_apps.results.subject import subject_of
from pacs_apps.results.summary import TOP, without_identifiers
from tests.support.dicom import dataset
from tests.support.results import GLIOMA, MASS, FixedModel, analyse, one_image_study

PATIENT = {"PatientName": "Okafor^Ngozi=王^小东", "PatientID": "X4417", "AccessionNumber": "ACC-93"}


def drawn(text):
    canvas = Canvas(200, 40, "black")
    canvas.label(0, 20, text, 24, "white")
    return canvas.image.tobytes()


def test_pixels_do_not_depend_on_who_the_patient_is(tmp_path):
    pages = []
    for name, number in (("Okafor", "X4417"), ("Lindqvist", "Y20")):
        study = one_image_study(
            tmp_path / name, PatientName=f"{name}^A", PatientID=number, AccessionNumber=f"A{number}"
        )
        model = FixedModel("idh", evidence=(f"{name} ({number}) has a mass.",))
        report = GLIOMA.model_copy(update={"accession": f"A{number}"})
        pages.append(analyse(study, tmp_path / "out", model, report=report)[2].PixelData)
    assert pages[0] == pages[1]


@pytest.mark.parametrize(
    "identifier",
    [
        "OKAFOR",
        "ngozi",
        "王小东",
        "X4417",
        "ACC-93",
        "03/04/2021",
        "2021年3月4日",
        "March 4, 2021",
        "Dr. Jane Roe",
        "5550123",
    ],
)
def test_identifier_in_a_quote_is_blanked(identifier):
    assert without_identifiers(f"see {identifier} now", subject_of(dataset(**PATIENT))) == "see […] now"


@pytest.mark.parametrize("text", [MASS, "4.2 x 3.1 x 2.0 cm, 1p/19q, T1/T2, C5-6, 10-12 mm, 4.2-3.1-2.0 cm, Ki-67"])
def test_findings_in_a_quote_are_kept(text):
    assert without_identifiers(text, subject_of(dataset(**PATIENT))) == text


def test_chinese_is_drawn_and_nothing_becomes_an_empty_box():
    assert len({drawn(character) for character in "左右瘤?"}) == 4
    assert drawn("\u0e01") == drawn("?")
    assert drawn("ș") in (drawn("s"), drawn("ș")) and drawn("ș") != drawn("?")


@pytest.mark.parametrize("text", ["左侧额叶见不规则肿块，" * 40, "a long sentence " * 40, "W" * 500])
def test_long_text_stays_in_its_column_and_shows_the_cut(text):
    lines = wrap(text, 19, 600, 3)
    assert len(lines) == 3 and lines[-1].endswith("…")
    assert all(width_of(line.rstrip(), 19) <= 600 for line in lines)


def test_summary_leaves_its_top_free_shows_demo_and_saves_as_png(tmp_path):
    study = one_image_study(tmp_path / "study")
    _, _, plain = analyse(study, tmp_path / "plain", FixedModel("idh"), report=GLIOMA)
    _, _, demo = analyse(study, tmp_path / "demo", FixedModel("idh", demo=True), report=GLIOMA)
    assert not demo.pixel_array[:TOP].any()
    badge = np.s_[TOP + 12, 60]
    assert demo.pixel_array[badge].tolist() == [255, 194, 71] != plain.pixel_array[badge].tolist()
    assert np.array_equal(Image.open(save_png(tmp_path / "demo/summary.dcm", tmp_path / "a.png")), demo.pixel_array)

import csv
import re

import pytest
from pydicom import uid

from pacs_apps.request import RoleRule
from pacs_apps.series import choose, could_have_role, frames, meant_as_cta, require_one_study, scan
from pacs_models.errors import InputError
from tests.support.dicom import CT, FLAIR, SAGITTAL, T1, T2, save, slices
from tests.support.outside import data, dicom_set

THIN_CT = CT | {"step": 1.0}
IODINE = {"ContrastBolusAgent": "Iohexol"}
MPRAGE = {"ScanningSequence": ["GR", "IR"], "RepetitionTime": 2300, "EchoTime": 3, "InversionTime": 900}


@pytest.fixture
def study(tmp_path):
    """The choices among series given as keyword arguments of `slices`, in that order."""

    def choices(*series, rules=(), order=""):
        for number, attributes in enumerate(series, 1):
            save(tmp_path, slices(**{"count": 2, "SeriesNumber": number} | attributes))
        return choose(scan(tmp_path), rules, order)

    return choices


def named(description, *kinds, **attributes):
    return {"description": description} | {key: value for kind in kinds for key, value in kind.items()} | attributes


def roles(choices):
    return [choice.role for choice in choices]


def chosen(choices):
    return [choice.series.number for choice in choices if choice.chosen]


MR_NAMES = {
    "t1": "T1 FLAIR; AX T1 PRE; sT1W_3D_TFE; t1_mprage_sag; T1 post-op; T1WI平扫; T1 nativ; "
    "t1_se ohne KM; T1 sans gado",
    "t1c": "SAG T1 SE+C; T1 FLAIR P0ST; T1Post4; T1WI增强; Ｔ１＋Ｃ; t1_tse_tra_KM; "
    "3D T1 après injection; T1 Gd pre-op",
    "t2": "Ax T2 PROPELLER; T2Post1; T2WI横断位; eT2W_TSE; Schädel t2_tse_tra",
    "flair": "T2 FLAIR +C; t2_tirm_tra_dark-fluid; 3D_FLAIR; T2压水; AxFLAIR",
    "adc": "ep2d_diff_3scan_trace_ADC; dADC; Apparent Diffusion Coefficient (mm2/s); 表观弥散系数; Carte CDA",
    None: "3-pl T2 loc; AAHead_Scout; PosDisp: [2] T1_AX; 定位像; Repérage T1; Übersicht T2; T1 post MIP; T1 SUB; "
    "T1 soustraction; T1增强减影; eADC; Exponential Apparent Diffusion Coefficient; 指数ADC; T1 DCE perfusion; rCBV; "
    "Screen Save T1; Sag T2 C-spine; T2 HWS; T1 rachis; 颈椎T2WI; T2 neck; T2 knee; Prostata ADC; 股骨头 T1; "
    "T1 femoral head; T1 pituitary; Ax DWI; Ax T2* GRE; SWI; T2 CISS; TOF 3D; T2 STIR; T1 map; ",
}
CT_NAMES = {
    "cta": "CTA Head 0.6; CTA head and neck; HeadAngio 0.75 Hv40; CarotidAngio 0.6 head; 头颈CTA; 颅脑血管成像; "
    "CT-Angiographie Schädel; Angioscanner cérébral; Arterial phase; COW 0.625; CTA HEAD W/WO",
    None: "Head 5.0; Head w/o; Schädel nativ; 头颅平扫; CTA MIP; CTA neck; 颈部CTA; CTA Hals; CTA carotids; CTA chest; "
    "CT angio legs; 冠脉CTA; Monitoring; PreMonitoring CTA; Smart Prep CTA; CTA perfusion; CTA delayed; "
    "CTA phase 2; CTA subtraction; CTA bone; Topogram; Dose Report; ",
}


def cases(names):
    return [(name.strip(), role) for role, text in names.items() for name in text.split(";")]


@pytest.mark.parametrize(("description", "role"), cases(MR_NAMES))
def test_an_mr_with_no_parameters_is_known_by_its_description(study, description, role):
    (choice,) = study(named(description))
    assert (choice.role, choice.chosen) == (role, role is not None), choice.reason
    assert could_have_role("MR", description, 2) or role is None


@pytest.mark.parametrize(("description", "role"), cases(CT_NAMES))
def test_a_ct_is_known_by_its_description(study, description, role):
    (choice,) = study(named(description, THIN_CT))
    assert choice.role == role, choice.reason
    assert could_have_role("CT", description, 2) or role is None


@pytest.mark.parametrize(
    ("series", "role"),
    [
        (T1, "t1"),
        (MPRAGE, "t1"),
        (T2, "t2"),
        (FLAIR, "flair"),
        (named("T2", FLAIR), "flair"),
        (named("FLAIR", FLAIR, RepetitionTime=2000, EchoTime=20, InversionTime=800), "t1"),
        (named("CUBE FLAIR", T2), "flair"),
        (named("T1", T2), "t2"),
        (named("T2", T2, EchoTime=15), None),
        (named("T2", FLAIR, InversionTime=160), None),
        (named("T2", ScanningSequence="GR", RepetitionTime=600, EchoTime=20), None),
        (named("", ScanningSequence="GR", RepetitionTime=22, EchoTime=3.5, FlipAngle=18), None),
        (named("", T2, ScanningSequence=["SE", "EP"]), None),
        (named("", T1, ProtocolName="T1 post"), "t1c"),
        (named("DWI", ImageType=["DERIVED", "PRIMARY", "DIFFUSION", "ADC"]), "adc"),
        (named("DWI ADC", ImageType=["DERIVED", "PRIMARY", "DIFFUSION", "TRACEW"]), None),
        (named("ADC", ImageType=["DERIVED", "PRIMARY", "EADC"]), None),
        (named("T1", T1, ImageType=["DERIVED", "PRIMARY", "SUB"]), None),
        (named("T1", T1, ImageType=["DERIVED", "SECONDARY", "PROJECTION IMAGE"]), None),
        (named("T1", T1, SOPClassUID=uid.SecondaryCaptureImageStorage), None),
        (named("T1", T1, heights=[0, 4] * 6), None),
        (named("T1", T1, Modality="PT"), None),
        (named("T1", T1, Manufacturer="pacs-bridge"), None),
        (named("T1", T1, BodyPartExamined="KNEE"), None),
        (named("T2", T2, StudyDescription="MRI PROSTATE"), None),
        (named("T2", T2, StudyDescription="MRI ORBITS"), "t2"),
        (named("DWI with ADC", ScanningSequence="EP"), None),
        (named("T2", T2, BodyPartExamined="CSPINE", StudyDescription="MRI brain and spine"), None),
        (named("T2", T2, BodyPartExamined="BRAIN", StudyDescription="MRI brain and spine"), "t2"),
    ],
)
def test_parameters_and_image_type_outweigh_the_description(study, series, role):
    (choice,) = study(series)
    assert choice.role == role, choice.reason


@pytest.mark.parametrize(
    ("charset", "description"),
    [("GB18030", "T1WI增强"), ("ISO_IR 100", "T1 injecté"), (["", "ISO 2022 IR 87"], "頭部 T1 Gd")],
)
def test_descriptions_are_read_in_their_character_set(study, charset, description):
    (choice,) = study(named(description, SpecificCharacterSet=charset))
    assert (choice.series.description, choice.role) == (description, "t1c")


@pytest.mark.parametrize(
    ("tags", "role"),
    [
        ({"ContrastBolusAgent": "Gadovist"}, "t1c"),
        ({"ContrastBolusVolume": 12}, "t1c"),
        ({"ContrastBolusAgent": "NONE", "ContrastBolusVolume": 0}, "t1"),
        ({"ContrastBolusAgent": "Gadovist", "description": "T1 pre"}, "t1"),
        ({"ContrastBolusAgent": "Gadovist", "ContrastBolusStartTime": "1010", "AcquisitionTime": "100000"}, "t1"),
        ({"ContrastBolusAgent": "Gadovist", "ContrastBolusStartTime": "1010", "AcquisitionTime": "101500"}, "t1c"),
    ],
)
def test_contrast_tags_are_weighed_with_their_time(study, tags, role):
    assert roles(study(T1 | tags)) == [role]


def test_a_t1_after_the_injection_has_contrast_even_past_midnight(study):
    choices = study(
        named("T1", T1, AcquisitionDate="20240101", AcquisitionTime="234000"),
        named("T2 post", T2, AcquisitionDate="20240101", AcquisitionTime="235500"),
        named("T1", T1, AcquisitionDate="20240102", AcquisitionTime="000500"),
    )
    assert roles(choices) == ["t1", "t2", "t1c"]
    assert "after series 2" in choices[2].reason


def test_the_finest_original_is_chosen_and_the_others_say_why_not(study):
    whole = {"count": 60, "step": 2, "orientation": SAGITTAL, "PixelSpacing": [2, 2]}
    choices = study(
        named("T1", T1, PixelSpacing=[1, 1], step=5),
        named("T1 3D", MPRAGE, whole, count=2),
        named("T1 3D", MPRAGE, whole, count=2, ImageType=["DERIVED", "SECONDARY", "MPR"]),
    )
    assert chosen(choices) == [2]
    assert choices[0].reason.endswith("passed over for series 2, which has finer voxels")
    assert choices[2].reason.endswith("which is not a reformat")


def test_a_sound_series_is_chosen_over_a_better_one_with_a_hole(study):
    holed = named("T1 3D", MPRAGE, heights=[0, 2, 4, 150, 152], step=2)
    assert chosen(study(holed, named("T1", T1, count=24, step=6, ImageType=["DERIVED"]))) == [2]


def test_the_only_series_stays_chosen_with_its_defect(study):
    (choice,) = study(named("T1", T1, heights=[0, 4, 8, 150, 154]))
    assert choice.chosen
    assert "unfit: slices are missing" in choice.reason


def test_of_two_equal_series_the_later_is_chosen(study):
    assert chosen(study(T2, T2)) == [2]


def test_a_stroke_protocol_gives_its_thin_arterial_series(study):
    exam = THIN_CT | {"StudyDescription": "CTA HEAD AND NECK", "ProtocolName": "Stroke CTA", "PixelSpacing": [0.5, 0.5]}
    choices = study(
        named("Head 1.0 H30s", exam, AcquisitionTime="1000"),
        named("Monitoring", exam, IODINE, AcquisitionTime="1002"),
        named("CTA 3.0", exam, IODINE, AcquisitionTime="100220", step=3),
        named("Thin 0.6", exam, IODINE, AcquisitionTime="100220", step=0.6, BodyPartExamined="NECK"),
        named("CTA 0.6", exam, IODINE, AcquisitionTime="100230", step=0.6),
        named("CTA neck 0.6", exam, IODINE, AcquisitionTime="100220", step=0.6),
        named("Head 1.0", exam, IODINE, AcquisitionTime="1007"),
    )
    assert roles(choices) == [None, None, "cta", "cta", "cta", None, None]
    assert chosen(choices) == [4]


@pytest.mark.parametrize(
    ("series", "order", "role", "meant"),
    [
        (named("Ax 0.6", IODINE), "CT angiogram head", "cta", True),
        (named("Ax 0.6"), "CTA head and neck", "cta", True),
        (named("CarotidAngio 0.6"), "CTA head and neck", "cta", True),
        (named("Head 0.6"), "CTA head", None, True),
        (named("Ax 5.0", IODINE, step=5), "CTA head", None, True),
        (named("CTA MIP"), "", None, True),
        (named("Ax 0.6", IODINE), "CT head with contrast", None, False),
        (named("Ax 0.6", IODINE), "CTA chest", None, False),
        (named("CTA 0.6", IODINE), "CTA neck", None, False),
        (named("CTA 0.6", IODINE, BodyPartExamined="LEG"), "", None, False),
    ],
)
def test_the_order_tells_whether_a_ct_was_meant_as_a_head_cta(study, series, order, role, meant):
    (choice,) = study(THIN_CT | series, order=order)
    assert (choice.role, meant_as_cta([choice.series], order)) == (role, meant), choice.reason


def test_a_site_rule_overrides_the_role_and_the_choice(study):
    rules = [RoleRule(description="^nav", role="t1c"), RoleRule(description="research")]
    choices = study(named("NAV 1", T1), named("T1 post", T1), named("T2 Research", T2), named("nav", CT), rules=rules)
    assert (roles(choices), chosen(choices)) == (["t1c", "t1c", None, None], [1])
    assert could_have_role("MR", "Nav scout", 100, rules)
    assert not could_have_role("MR", "T2 research", 100, rules)


def test_a_rule_that_is_no_regular_expression_is_named(study):
    with pytest.raises(InputError, match=re.escape("'+C' is not a regular expression")):
        study(T1, rules=[RoleRule(description="+C", role="t1c")])


@pytest.mark.parametrize(
    ("modality", "description", "instances", "worth"),
    [
        ("MR", "", None, True),
        ("", "Series 4", 1, True),
        ("MR", "DWI", 90, True),
        ("MR", "Localizer", 9, False),
        ("MR", "Sag T2 L-spine", 15, False),
        ("CT", "Head non-contrast", 32, False),
        ("SR", "T1", 1, False),
        ("MR", "T1", 0, False),
    ],
)
def test_a_query_rules_out_only_what_is_certain(modality, description, instances, worth):
    assert could_have_role(modality, description, instances) is worth


def test_each_study_of_a_folder_has_its_own_choice(study):
    assert chosen(study(T2, T2 | {"StudyInstanceUID": "1.3"})) == [1, 2]


def test_our_results_under_an_earlier_patient_id_are_no_second_patient(study):
    choices = study(T2, {"Manufacturer": "pacs-bridge", "PatientID": "OLD"})
    require_one_study([choice.series for choice in choices])
    assert choices[1].reason == "a result of pacs-bridge"


def test_a_repeated_scan_reads_only_new_and_changed_files(tmp_path, monkeypatch):
    images = slices(count=5)
    paths = save(tmp_path, images[:4])
    scan(tmp_path)
    read, read_header = [], frames.read_header
    monkeypatch.setattr(frames, "read_header", lambda file, tags: read.append(file.name) or read_header(file, tags))
    images[0].ImageComments = "changed"
    fresh = save(tmp_path, [images[0], images[4]])
    paths[1].unlink()
    assert scan(tmp_path)[0].images == 4
    assert sorted(read) == sorted(map(str, fresh))


def test_a_file_or_folder_that_is_gone_holds_nothing(tmp_path):
    assert frames.frames_in(str(tmp_path / "gone.dcm")) == ()
    assert scan(tmp_path / "gone") == []


@pytest.mark.parametrize(
    ("name", "expected"),
    [("siemens-volunteer", ["t1", "t2"]), ("vs-seg-001", ["t1"]), ("ge-tilt", []), ("cerr-head-neck", [])],
)
def test_real_studies_get_their_roles(name, expected):
    """The headers of vs-seg-001 hold no sign of the contrast that it has."""
    choices = choose(scan(dicom_set(name)))
    assert [choice.role for choice in choices if choice.role] == expected
    assert not any("unfit" in choice.reason for choice in choices)


def test_no_real_localiser_perfusion_or_projection_gets_a_role(study):
    with data("dicom/series-names.csv").open(encoding="utf-8") as file:
        names = {row["SeriesDescription"] for row in csv.DictReader(file)}
    never = [name for name in names if re.search("locali|scout|survey|perf|mip|exponent|spine", name, re.IGNORECASE)]
    assert len(never) > 20
    assert set(roles(study(*(named(name[:64], T1) for name in never)))) == {None}

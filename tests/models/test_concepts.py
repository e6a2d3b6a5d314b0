import pytest
from pydicom.sr._concepts_dict import concepts as dicom_dictionary

from pacs_models.text.concepts import extract
from pacs_models.text.lexicon import LOCAL_SCHEME, terms
from pacs_models.text.mirror import swap_sides


def keys(text):
    return [concept.key + "?" * concept.uncertain for concept in extract(text)]


# A sentence, then every concept in it. "?" marks an uncertain one.
SENTENCES = """
Occlusion of the M1 segment of the left middle cerebral artery. = occlusion|M1|left
Left MCA M1 segment occlusion. = occlusion|M1|left
The right M2 is occluded. = occlusion|M2|right
L ICA occlusion and R M1 stenosis. = occlusion|ICA|left; stenosis|M1|right
Occlusion of the left M1 and right ICA stenosis. = occlusion|M1|left; stenosis|ICA|right
Occlusion of the left M1 and stenosis of the right ICA. = occlusion|M1|left; stenosis|ICA|right
The left M1 is occluded and the right M1 is patent. = occlusion|M1|left; no occlusion|M1|right
The right M1 is patent, but the left is occluded. = no occlusion|M1|right; occlusion|M1|left
Abrupt cut-off of the LMCA. = occlusion|MCA|left
Occlusion of the M1 and M2 segments on the right. = occlusion|M1|right; occlusion|M2|right
Occlusion of the M1 and M2 segments of the left MCA. = occlusion|M1|left; occlusion|M2|left
Stenosis of the left and right ICAs. = stenosis|ICA|bilateral
The left VA and the basilar are patent. = no occlusion|vertebral artery|left; no occlusion|basilar artery|
The left A1 is not patent. = occlusion|A1|left
The right M1 is not opacified. = occlusion|M1|right
Near-complete occlusion of the right M1. = near-occlusion|M1|right
Severe stenosis or occlusion of the left P1. = stenosis|P1|left?; occlusion|P1|left?
Hypoplastic right A1 segment. = hypoplasia|A1|right
Fetal origin of the left PCA. = fetal origin|PCA|left
No occlusion, stenosis or aneurysm. = no occlusion||; no stenosis||; no aneurysm||
No aneurysm, left M1 occlusion. = no aneurysm||; occlusion|M1|left
No stenosis of the basilar artery. = no stenosis|basilar artery|
Stent in the right supraclinoid ICA. = stent|ICA|right
The basal cisterns are patent. =
Stenosis of the left cervical ICA. Occlusion of the left M1. = occlusion|M1|left
Occlusion from the right extracranial ICA up to the right M1. = occlusion|M1|right
Plaque at the carotid bulbs. A nodule in the right upper lobe. Left M2 thrombus. = thrombus|M2|left
A left frontoparietal mass. = mass|frontal lobe|left; mass|parietal lobe|left
Within the right insula there is a mass without enhancement. = mass|insula|right; no enhancement|insula|right
Non-enhancing left insular mass. = no enhancement|insula|left; mass|insula|left
A mass in the left thalamus compresses the right lateral ventricle. = mass|thalamus|left
A left-sided mass in the thalamus. = mass|thalamus|left
Left parietal mass with rightward midline shift. = mass|parietal lobe|left; midline shift||
No change in the left frontal mass. = mass|frontal lobe|left
No haemorrhage within the left frontal mass. = no haemorrhage|frontal lobe|left; mass|frontal lobe|left
No haemorrhage, but there is a mass in the pons. = no haemorrhage||; mass|pons|
A mass in the pons, no haemorrhage. = mass|pons|; no haemorrhage||
Left cervical ICA occlusion extending into the M1 segment. = occlusion|M1|left
A thrombus at the M1 level of the right MCA. = thrombus|M1|right
The right A1 segment is absent. = aplasia|A1|right
The brain is without mass, haemorrhage, oedema. = no mass|brain|; no haemorrhage|brain|; no oedema|brain|
The mass is not associated with oedema. = mass||; no oedema||
No evidence of the pontine mass. = no mass|pons|
No mass effect. = no mass effect||
A mass is not seen. = no mass||
Enhancement of the mass is not seen. = no enhancement||; mass||
Haemorrhage: none. = no haemorrhage||
Mass effect & ventricles: There is hydrocephalus. = hydrocephalus||
No restricted diffusion to suggest an acute infarct. = no restricted diffusion||; no infarct||
The mass does not enhance and has surrounding oedema. = mass||; no enhancement||; oedema||
Possible aneurysm of the anterior communicating artery. = aneurysm|anterior communicating artery|?
A glioma cannot be excluded. = glioma||?
Right frontal mass, likely glioma. = mass|frontal lobe|right; glioma|frontal lobe|right?
Right frontal mass. No other lesion. = mass|frontal lobe|right
Mass in the left frontal sinus. =
MRI knee. Marrow oedema. No mass. =
左侧额叶见肿块，未见强化。 = mass|frontal lobe|left; no enhancement||
未见出血，右侧颞叶见占位。 = no haemorrhage||; mass|temporal lobe|right
肿块位于左侧丘脑。 = mass|thalamus|left
左侧额颞叶占位。 = mass|frontal lobe|left; mass|temporal lobe|left
右侧丘脑占位，胶质瘤可能性大。 = mass|thalamus|right; glioma|thalamus|right?
左侧大脑中动脉M1段闭塞，右侧颈内动脉狭窄。 = occlusion|M1|left; stenosis|ICA|right
基底动脉未见狭窄及闭塞。 = no stenosis|basilar artery|; no occlusion|basilar artery|
双侧大脑前动脉通畅。 = no occlusion|ACA|bilateral
右侧侧脑室受压，中线结构向左移位。 = mass effect|lateral ventricle|right; midline shift||
无明显占位效应。 = no mass effect||
左側額葉腫塊。 = mass|frontal lobe|left
右肺上叶结节。 =
"""
CASES = [line.split(" =") for line in SENTENCES.strip().splitlines()]


@pytest.mark.parametrize(("sentence", "expected"), CASES)
def test_findings_are_linked_to_place_side_and_certainty(sentence, expected):
    assert "; ".join(keys(sentence)) == expected.strip()


def test_mirrored_sentences_give_mirrored_concepts():
    for sentence, _ in CASES:
        assert keys(swap_sides(sentence)) == [swap_sides(key) for key in keys(sentence)]
        assert swap_sides(swap_sides(sentence)) == sentence


def test_mirroring_keeps_case_and_what_is_no_side():
    assert swap_sides("LEFT, Rt. and r leftward L>R; 左侧") == "RIGHT, Lt. and l rightward R>L; 右侧"
    unchanged = "Bright cleft at L5, R/O L-spine injury, 2 L/min, 3cm左右, 左右径"
    assert swap_sides(unchanged) == unchanged


@pytest.mark.parametrize(
    ("text", "sizes"),
    [
        ("A 3.2 x 4.1 x 2 cm enhancing left frontal mass.", {"mass": 41}),
        ("A 1.3-cm cystic mass in the pons.", {"mass": 13}),
        ("A mass in the pons measures 12mm × 2,5 cm, with 4 mm of midline shift.", {"mass": 25, "midline shift": 4}),
        ("A mass in the pons. The lesion measures 3 cm.", {"mass": 30}),
        ("A basilar tip aneurysm. It measures 5 x 3 mm.", {"aneurysm": 5}),
        ("A mass in the pons with a thick (>3 mm) rim.", {}),
        ("A thrombus 8 mm from the ICA terminus.", {}),
        ("左侧额叶见肿块，大小约3.2cm×2.5cm，周围水肿。", {"mass": 32}),
    ],
)
def test_size_goes_to_its_finding(text, sizes):
    assert {concept.finding: concept.size_mm for concept in extract(text) if concept.size_mm} == sizes


def test_concept_tells_where_it_came_from():
    (concept,) = extract(
        "HISTORY: Known glioma.\nFINDINGS: An old infarct\nwithin the pons.\nIMPRESSION: Pontine infarct."
    )
    assert (concept.sentence, concept.section) == ("An old infarct within the pons.", "findings")
    assert (concept.trigger, concept.historical) == ("within", True)


def test_what_stands_under_a_neck_heading_is_dropped():
    report = "FINDINGS:\nCTA NECK:\nNo dissection.\nLeft ICA stenosis.\nCTA HEAD:\nRight ICA aneurysm."
    assert keys(report) == ["aneurysm|ICA|right"]


@pytest.mark.parametrize(
    ("addendum", "expected"),
    [
        ("Correction: the mass is in the right frontal lobe.", ["mass|frontal lobe|right"]),
        ("The mass is in the right frontal lobe, not the left.", ["mass|frontal lobe|right"]),
        ("Left should read right.", ["mass|frontal lobe|"]),
        ("On review there is no mass.", ["no mass||"]),
        ("There is also a mass in the pons.", ["mass|frontal lobe|left", "mass|pons|"]),
        ("No other mass.", ["mass|frontal lobe|left"]),
    ],
)
def test_addendum_has_the_last_word(addendum, expected):
    assert keys(f"FINDINGS: A left frontal mass.\nADDENDUM:\n{addendum}") == expected


def test_each_term_has_its_own_valid_code():
    codes = [term.code for term in terms().values()]
    assert len({(code.scheme, code.value) for code in codes}) == len(codes)
    assert all(len(code.value) <= 16 for code in codes)


def test_snomed_codes_mean_in_the_dicom_dictionary_what_they_mean_here():
    meanings = {}
    for entry in dicom_dictionary["SCT"].values():
        for value, (meaning, _) in entry.items():
            meanings[value] = f"{meanings.get(value, '')} {meaning.lower()}".replace("brain stem", "brainstem")
    for code in (term.code for term in terms().values() if term.code.scheme != LOCAL_SCHEME):
        stem = code.meaning.lower().replace("haem", "hem").replace("oed", "ed")[:-3]
        assert stem in meanings[code.value], code
    assert terms()["occlusion"].code.value != "1386000"  # listed as "Occlusion of artery", but a haemorrhage

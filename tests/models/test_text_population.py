import pytest

from pacs_models.errors import NotApplicable, UnfitInput
from pacs_models.text.population import require_population

MASS = "There is a 4 cm enhancing mass in the left frontal lobe with surrounding oedema."
ZH_MASS = "左侧额叶见团块状异常信号，增强扫描呈环形强化，周围见水肿。"


def report(findings=MASS, history="Headache.", impression="", addendum=""):
    text = f"HISTORY: {history}\nFINDINGS: {findings}\n"
    return text + f"IMPRESSION: {impression}\n" * bool(impression) + f"ADDENDUM:\n{addendum}" * bool(addendum)


APPLIES = [
    "Left frontal mass.",
    MASS,
    MASS.upper(),
    "Ring-enhancing lesion in the right temporal lobe with central necrosis and vasogenic edema.",
    "Expansile, non-enhancing T2 hyperintense lesion of the left insula.",
    "Infiltrative FLAIR hyperintensity expands the right temporal lobe.",
    "No haemorrhage or infarct, but a 3 cm mass in the right thalamus.",
    "A homogeneously enhancing periventricular mass with restricted diffusion, favouring lymphoma.",
    "A left parietal mass abutting the dura and the falx.",
    report(history="Known IDH-mutant glioma, biopsy-proven."),
    report(history="Stroke alert. Rule out metastasis."),
    report(history="Pre-operative planning for resection."),
    report(history="Breast cancer treated with radiotherapy and chemotherapy in 2010."),
    report(history="Status post knee surgery. Mother had a meningioma."),
    report(history="No prior surgery, radiation or chemotherapy."),
    report(history="62-year-old with a 2-week-old headache, epilepsy since age 9."),
    report(f"{MASS} No extra-axial collection or mass. No evidence of metastases."),
    report(f"{MASS} An old lacunar infarct in the pons. Motion artefact."),
    report(f"{MASS} Incidental 6 mm right parafalcine meningioma."),
    report(f"{MASS} The mass has foci of susceptibility, consistent with haemorrhage."),
    report(f"{MASS} No restricted diffusion to suggest abscess."),
    report(impression="Glioblastoma versus metastasis. Recommend biopsy or resection."),
    report(impression="High-grade glioma. Abscess and metastasis are less likely."),
    report(impression="Left frontal mass. Neurosurgical consultation for resection is suggested."),
    report(impression="Left frontal mass. The differential includes metastasis, glioblastoma and abscess."),
    report(addendum="Discussed with Dr. Okafor. No other mass."),
    report("Normal brain.", addendum=f"On review: {MASS}"),
    report(impression="Meningioma.", addendum="The mass is intra-axial and is not a meningioma."),
    'A "butterfly" lesion in the genu of the corpus callosum.',
    report(history="Mother of 2 young children."),
    report(f"A mucosal lesion in the left maxillary sinus. {MASS} The mass is necrotic."),
    report("Multiple enhancing masses in the left frontal lobe.", history="Lung cancer.", impression="Glioblastoma."),
    ZH_MASS,
    "右侧顶叶见类圆形异常信号灶，明显强化，周围水肿。",
    f"病史：头痛，否认手术及放疗史。影像所见：{ZH_MASS}未见出血。诊断意见：胶质瘤可能性大，转移瘤待排。",
    "右侧颞叶见片状长T1长T2信号，占位效应明显。",
]

ABSTAINS = [
    ("no report", None),
    ("no report", " \n"),
    ("age under 18", report(history="9-year-old girl with headache.")),
    ("age under 18", f"年龄：12岁\n影像所见：{ZH_MASS}"),
    ("age under 18", report(history="7 y.o. with vomiting.")),
    ("age under 18", report(history="10 mo old boy.")),
    ("age under 18", report(history="A 15-year-old presents after a seizure.")),
    ("does not place", "A 2 cm well-circumscribed mass. It enhances."),
    ("no intra-axial mass", "High signal throughout the left MCA territory, with effacement of the sulci."),
    ("no intra-axial mass", "Multiple lesions in the brain. One lesion measures 1 cm and has oedema."),
    ("not a tumour", "A right parietal mass of flow voids around a nidus."),
    ("extra-axial", "On CT of the head a mass is seen in the right cerebellopontine angle."),
    ("extra-axial", "A lesion arises from the left internal auditory canal. The mass enhances. The pons is normal."),
    ("extra-axial", "A mass arising from the right optic nerve sheath."),
    ("metasta", report("Multiple enhancing masses in both cerebral hemispheres.", history="Lung cancer.")),
    ("another part", "A mass in the roof of the left orbit. The mass enhances. No lesion in the brain."),
    ("no intra-axial mass", "Normal MRI of the brain."),
    ("no intra-axial mass", report("Normal brain.", history="Left frontal mass on an outside scan.")),
    ("no intra-axial mass", "Scattered nonspecific white matter lesions."),
    ("no intra-axial mass", "Mild mass effect on the left frontal lobe."),
    ("no intra-axial mass", "Motion limits the study; a small brain tumour cannot be excluded."),
    ("no mass", "No evidence of haemorrhage, midline shift or\nenhancing mass in the brain."),
    ("no mass", "Mass: none. The brain is normal."),
    ("no mass", "The left frontal mass seen on CT is not confirmed."),
    ("no mass", "脑实质内未见异常信号及占位性病变。"),
    ("no mass", report(impression="Glioma.", addendum="On review there is no mass.")),
    ("stroke", "Acute infarct in the left MCA territory with oedema and mass effect."),
    ("stroke", "A 4 cm lesion in the right parietal lobe with oedema and gyral enhancement. Subacute infarct."),
    ("stroke", report(impression="Subacute infarct.")),
    ("stroke", "左侧基底节区见片状异常信号，轻度占位效应，考虑急性脑梗死。"),
    ("haemorrhage", "A 4 cm haematoma in the left basal ganglia with oedema and mass effect."),
    ("not a tumour", "A ring-enhancing left frontal mass with restricted diffusion, consistent with abscess."),
    ("not a tumour", "Enhancing periventricular lesions with oedema. The pattern is of demyelination."),
    ("not a tumour", report(impression="Glioma.", addendum="Aspiration showed an abscess.")),
    ("extra-axial", "A 3 cm extra-axial mass over the left frontal lobe."),
    ("extra-axial", "A left frontal dural-based mass."),
    ("extra-axial", f"{MASS} It has a dural tail."),
    ("extra-axial", f"{MASS} The mass is extra-axial."),
    ("extra-axial", report(impression="Probable meningioma.")),
    ("extra-axial", report(history="Follow-up of known meningioma.")),
    ("extra-axial", "A mass in the right cerebellopontine angle compresses the pons."),
    ("extra-axial", "A sellar and suprasellar mass."),
    ("extra-axial", report(impression="Glioma.", addendum="The appearance is that of a meningioma.")),
    ("extra-axial", f"{ZH_MASS}可见脑膜尾征。"),
    ("extra-axial", "An enhancing mass within the fourth ventricle."),
    ("extra-axial", "右侧额部见肿块，宽基底与硬脑膜相连。"),
    ("metasta", report(history="Known brain metastases.")),
    ("metasta", report(history="Metastatic lung cancer.")),
    ("metasta", report(impression="Likely metastasis; glioma is less likely.")),
    ("metasta", f"临床诊断：肺癌脑转移。影像所见：{ZH_MASS}"),
    ("treatment", report(history="Glioblastoma, status post resection and chemoradiation.")),
    ("treatment", report(history="GBM on temozolomide.")),
    ("treatment", report(history="Post-op day 1.")),
    ("treatment", f"Left frontal craniotomy. {MASS}"),
    ("treatment", "An enhancing mass along the resection cavity in the left frontal lobe."),
    ("treatment", f"{MASS} No enhancement around the resection cavity."),
    ("treatment", report(impression="Recurrent glioblastoma.")),
    ("treatment", report(impression="No evidence of tumour recurrence.")),
    ("treatment", report(history="Glioma, evaluate for recurrence.")),
    ("treatment", f"病史：胶质瘤术后复查。影像所见：{ZH_MASS}"),
    ("another part", "MRI of the knee. A 4 cm enhancing mass with necrosis and oedema."),
    ("another part", "A 3 cm enhancing mass in the cortex of the left kidney."),
    ("another part", "CT chest. A mediastinal mass, consistent with lymphoma."),
    ("another part", "An intramedullary mass in the thoracic cord, likely astrocytoma."),
    ("another part", "An enhancing mass in the left parietal scalp."),
    ("another part", "肝右叶见肿块，明显强化。"),
]


@pytest.mark.parametrize("text", APPLIES)
def test_tumour_tasks_apply_to_an_untreated_intra_axial_mass(text):
    assert require_population("untreated_mass", text, None) is None


@pytest.mark.parametrize(("reason", "text"), ABSTAINS)
def test_tumour_tasks_abstain_with_the_reason(reason, text):
    with pytest.raises(NotApplicable, match=f"^[^;]*{reason}"):
        require_population("untreated_mass", text, None)


def test_adulthood_starts_at_eighteen():
    require_population("untreated_mass", MASS, 18)
    with pytest.raises(NotApplicable, match="under 18"):
        require_population("untreated_mass", MASS, 17.9)


def test_unknown_language_is_not_analysed():
    with pytest.raises(UnfitInput, match="language"):
        require_population("untreated_mass", "Masa en el lóbulo frontal izquierdo con edema.", 50)


@pytest.mark.parametrize("population", ["head_cta", "any"])
def test_other_populations_need_no_report(population):
    assert require_population(population, None, None) is None

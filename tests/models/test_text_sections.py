import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pacs_models.text.concepts import extract
from pacs_models.text.language import language_of
from pacs_models.text.prose import clean
from pacs_models.text.sections import classifier_passages, classifier_text, passages, sentences, split_sections

HISTORY = "Known IDH-mutant glioma."
FIRST = "There is a 4.2 cm mass in the left frontal lobe."
SECOND = "No restricted diffusion."
IMPRESSION = "Astrocytoma."
BODY = f"{FIRST} {SECOND}"

LAYOUTS = {
    "plain": f"HISTORY: {HISTORY}\nTECHNIQUE: MRI.\nFINDINGS:\n{BODY}\nIMPRESSION:\n{IMPRESSION}",
    "one line": f"History: {HISTORY} Findings: {BODY} Impression: {IMPRESSION} Signed by: Ann Lee",
    "lower case": f"clinical history: {HISTORY}\nfindings: {BODY}\nconclusion: {IMPRESSION}",
    "no stop before a heading": f"Indication: {HISTORY[:-1]} Findings: {BODY} impression: {IMPRESSION}",
    "markdown": f"## History\n{HISTORY}\n\n## Findings\n- {FIRST}\n- **{SECOND}**\n\n## Impression\n{IMPRESSION}",
    "bold": f"**History:** {HISTORY}\n**Findings**: {BODY}\n__Impression__ {IMPRESSION}",
    "underlined": f"History\n=======\n{HISTORY}\n\nFindings\n--------\n{BODY}\n\nImpression\n----------\n{IMPRESSION}",
    "commas": f"HISTORY: , {HISTORY},FINDINGS:,  {FIRST},{SECOND},IMPRESSION: , {IMPRESSION}",
    "commas, no colons": f"HISTORY,{HISTORY},FINDINGS,{BODY},IMPRESSION,{IMPRESSION}",
    "no colons": f"HISTORY {HISTORY}\nFINDINGS {BODY}\nIMPRESSION {IMPRESSION}",
    "dashes": f"History - {HISTORY}\nFindings - {BODY}\nImpression - {IMPRESSION}",
    "inline dashes": f"History - {HISTORY} Findings - {BODY} Impression - {IMPRESSION}",
    "numbered": f"1. History: {HISTORY}\n2. Findings: {BODY}\n3. Impression: {IMPRESSION}",
    "brackets": f"[History] {HISTORY}\n[Findings] {BODY}\n[Impression] {IMPRESSION}",
    "html": f"<p><b>History:</b> {HISTORY}</p><p><b>Findings:</b><br>{BODY}</p><p><b>Impression:</b> {IMPRESSION}</p>",
    "windows": f"\ufeffHISTORY:\r\n{HISTORY}\r\n\r\nFINDINGS\xa0:\r\n{BODY}\r\n\r\nIMPRESSION:\r\n{IMPRESSION}\r\n",
    "wrapped": "FINDINGS: There is a 4.2 cm mass\nin the left\nfrontal lobe. No\nrestricted diffusion.",
    "impression first": f"IMPRESSION: {IMPRESSION}\nHISTORY: {HISTORY}\nFINDINGS: {BODY}",
    "history last": f"FINDINGS: {BODY}\nHISTORY: {HISTORY} There is a mass on an old scan.",
    "sub-headings": f"HISTORY: {HISTORY}\nFINDINGS:\nBRAIN/ENHANCEMENT:\n- {FIRST}\n{SECOND}\nIMPRESSION: {IMPRESSION}",
    "comparison within": f"HISTORY: {HISTORY}\nFINDINGS:\nComparison: none.\n{BODY}\nIMPRESSION: {IMPRESSION}",
    "no findings heading": f"HISTORY: {HISTORY}\nCOMPARISON: None.\n\n{BODY}\n\nIMPRESSION: {IMPRESSION}",
    "history runs on": f"History: Headache. {HISTORY} {BODY} Impression: {IMPRESSION}",
    "unlabelled history": f"{HISTORY}\nFindings: {BODY}",
    "pathology findings": f"Pathology findings: {HISTORY}\nFindings: {BODY}",
    "incidental findings": f"Findings: {BODY}\nImpression: {IMPRESSION} Incidental findings: {HISTORY}",
    "no headings": f"A 45-year-old with seizures. {HISTORY} {BODY} Findings are consistent with astrocytoma.",
    "patient details": f"Patient: Ann Lee\nMRN: 123456\nMRI of the brain\n{BODY}",
    "only findings": BODY,
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_classifier_reads_the_same_findings_in_any_layout(layout):
    assert sentences(classifier_text(LAYOUTS[layout])) == [FIRST, SECOND]


@pytest.mark.parametrize("case", [str.upper, str.lower])
@pytest.mark.parametrize("layout", ["plain", "one line", "markdown", "commas", "no headings", "no findings heading"])
def test_letter_case_changes_no_section(layout, case):
    assert sentences(classifier_text(case(LAYOUTS[layout]))) == [case(FIRST), case(SECOND)]


def test_each_section_is_found():
    report = f"{LAYOUTS['plain']}\nElectronically signed by: Ann Lee\nADDENDUM:\nThere is mild oedema."
    sections = split_sections(report)
    assert (sections.history, sections.technique, sections.findings) == (HISTORY, "MRI.", BODY)
    assert (sections.impression, sections.signature) == (IMPRESSION, "Ann Lee")
    assert sections.addendum == "There is mild oedema."


@pytest.mark.parametrize(
    "report",
    [
        "临床诊断：IDH突变型胶质瘤。\n检查方法：平扫及增强。\n影像所见：{}\n诊断意见：星形细胞瘤。\n报告医师：张三",
        "【病史】IDH突变型胶质瘤【影像表现】{}【印象】星形细胞瘤",
        "一、临床病史\nIDH突变型胶质瘤\n二、检查所见\n{}\n三、诊断结论\n星形细胞瘤\n张三",
        "姓名：李四 性别：男 病史:IDH突变型胶质瘤 MRI表现:{} 影像诊断:星形细胞瘤 审核医师:张三",
        "患者既往确诊IDH突变型胶质瘤。{}考虑星形细胞瘤。",
        "臨床診斷：IDH突變型膠質瘤。影像所見：{}診斷意見：星形細胞瘤。",
        "影像所见：{}已电话告知王医生。\n张三",
    ],
)
def test_chinese_findings_are_read_alone(report):
    findings = ["左侧额叶见团块状异常信号，大小约3.2cm×2.5cm。", "中线结构居中。"]
    assert sentences(classifier_text(report.format("".join(findings)))) == findings


@pytest.mark.parametrize(
    "line",
    [
        "Discussed with Dr. Okafor at 10:15 a.m. on 3 May.",
        "These findings were communicated to Jane Okafor by telephone.",
        "The left frontal mass was discussed with Dr Okafor.",
        "Results called to Okafor in the emergency room.",
        "D/w Okafor at 1015.",
        "Electronically signed by Jane Okafor",
        "Jane Okafor, M.D.",
        "Jane Okafor MD",
        "J. Okafor",
        "Jane Okafor",
        "JANE OKAFOR",
        "Okafor, Jane 03/05/2026 10:15",
        "-- Jane Okafor, Neuroradiology",
        "Dictated by:\nJane Okafor",
        "Reported by Jane Okafor. Verified by Tom Okafor.",
    ],
)
@pytest.mark.parametrize("before", ["FINDINGS: {}\n", "{}\n", "FINDINGS: {}\nIMPRESSION: Glioma.\nADDENDUM:\n"])
def test_names_are_never_offered_as_evidence(before, line):
    assert sentences(classifier_text(before.format(BODY) + line)) == [FIRST, SECOND]


def test_finding_is_kept_without_the_call_that_ends_its_sentence():
    report = "FINDINGS: A 3 cm mass in the left insula, discussed with Dr. Okafor at noon."
    assert classifier_text(report) == "A 3 cm mass in the left insula"


def test_finding_is_kept_without_the_history_that_starts_its_sentence():
    report = "45-year-old with known IDH-mutant glioma, MRI shows a 3 cm mass in the left insula."
    assert classifier_text(report) == "MRI shows a 3 cm mass in the left insula."


def test_addendum_adds_its_findings_but_not_the_pathology():
    addendum = "The mass shows ring enhancement. Surgical pathology: grade 4. IDH-wildtype. This is a glioblastoma."
    report = f"{LAYOUTS['plain']}\nSigned by: Ann Lee\nADDENDUM:\n{addendum}"
    assert sentences(classifier_text(report)) == [FIRST, SECOND, "The mass shows ring enhancement."]


def test_addendum_that_repeats_the_report_adds_only_what_is_new():
    again = LAYOUTS["plain"].replace(SECOND, f"{SECOND} There is necrosis.")
    assert sentences(classifier_text(f"{LAYOUTS['plain']}\nADDENDUM:\n{again}")) == [
        FIRST,
        SECOND,
        "There is necrosis.",
    ]


@pytest.mark.parametrize("heading", ["ADDENDUM:", "*** Addendum #1 ***", "Addendum by Ann Okafor on 3 May at 10:30:"])
def test_addendum_may_come_first(heading):
    report = f"{heading}\nThere is necrosis.\n\n{LAYOUTS['plain']}"
    assert split_sections(report).findings == BODY
    assert sentences(classifier_text(report)) == [FIRST, SECOND, "There is necrosis."]


def test_words_of_headings_within_sentences_head_nothing():
    findings = "The findings are new.\nThe mass leaves an\nimpression.\nAfter contrast: rim enhancement."
    assert classifier_text(f"FINDINGS: {findings}").split() == findings.split()


def test_stray_characters_go_and_notation_stays():
    report = "FINDINGS:  Low T2* signal\u200b in a  **3*4 cm**\tmass\x00.\n-----\n"
    assert classifier_text(report) == "Low T2* signal in a 3*4 cm mass."


def test_abbreviations_and_decimals_end_no_sentence():
    text = "A mass of approx. 3.5 cm in the lt. insula vs. oedema. 2. No shift.No blood"
    assert sentences(text) == ["A mass of approx. 3.5 cm in the lt. insula vs. oedema.", "No shift.", "No blood"]


PIECES = [
    *" \n,.:*#-(。，",
    "\r\n",
    "FINDINGS:",
    "Impression",
    "ADDENDUM:",
    "no ",
    "mass ",
    "left ",
    "M1 ",
    "3 cm ",
    "Dr. ",
    "左",
    "İ",
]


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
def test_passages_are_the_reports_own_words_in_order(report):
    found = passages(report)
    assert all(passage.text == clean(report[passage.start : passage.end]) for passage in found)
    assert [passage.start for passage in found] == sorted(passage.start for passage in found)
    assert all(passage.text in clean(report[passage.start : passage.end]) for passage in classifier_passages(report))
    assert all(concept.sentence in {passage.text for passage in found} for concept in extract(report))


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("en", "Left frontal mass."),
        ("en", "ACL INTACT. MENISCI NORMAL."),
        ("en", "Glioblastoma"),
        ("zh", "左额叶占位，T1WI低信号，T2WI及FLAIR高信号。"),
        ("zh", "左側額葉腫塊"),
        ("other", "Masa en el lóbulo frontal izquierdo con edema. No hay hemorragia."),
        ("other", "FINDINGS: Masse frontale gauche avec prise de contraste annulaire."),
        ("other", "Raumforderung links frontal mit Ödem, keine Blutung."),
        ("other", "Lesão expansiva no lobo frontal esquerdo com edema."),
        ("other", "Sol frontal lobda kontrast tutan kitle lezyonu izlenmektedir."),
        ("other", "Объёмное образование левой лобной доли, T2 FLAIR."),
        ("other", "左前頭葉に腫瘤を認める。"),
        ("other", "좌측 전두엽에 enhancing mass가 관찰됨."),
    ],
)
def test_language_is_recognised(language, text):
    assert language_of(text) == language

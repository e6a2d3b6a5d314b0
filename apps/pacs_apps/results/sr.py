"""The result as a TID 1500 structured report."""

from collections.abc import Iterable, Sequence
from copy import deepcopy

import highdicom as hd
from pydicom import Dataset
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code
from pydicom.uid import generate_uid

from pacs_apps.request import SrStyle
from pacs_apps.results import MANUFACTURER, wording
from pacs_apps.results.content import Answer, Content
from pacs_apps.results.instance import fit, new_instance
from pacs_apps.results.seg import reference_to
from pacs_apps.series.frames import Frame
from pacs_models import tasks
from pacs_models.text.concept import Concept

SCHEME = "99PACSBRIDGE"
_DOCUMENTS = {
    "comprehensive_3d": hd.sr.Comprehensive3DSR,
    "comprehensive": hd.sr.ComprehensiveSR,
    "enhanced": hd.sr.EnhancedSR,
}
_HEADINGS = {
    "summary": codes.DCM.Summary,
    "evidence": Code("EVIDENCE", SCHEME, "Evidence"),
    "comment": codes.DCM.Comment,
    "source": codes.DCM.SourceReport,
}
_PROCEDURES = {
    "MR": Code("25056-3", "LN", "MRI unspecified body region"),
    "CT": Code("25045-6", "LN", "CT unspecified body region"),
}
_ANY_PROCEDURE = Code("363679005", "SCT", "Imaging procedure")
_STATES = {
    "present": Code("52101004", "SCT", "Present"),
    "absent": Code("272519000", "SCT", "Absent"),
    "indeterminate": Code("82334004", "SCT", "Indeterminate"),
}
_SIDES = {"left": codes.SCT.Left, "right": codes.SCT.Right, "bilateral": codes.SCT.Bilateral}
_BRAIN = Code("12738006", "SCT", "Brain")
_PERCENT = Code("%", "UCUM", "%")
_MM = Code("mm", "UCUM", "mm")
_ML = Code("mL", "UCUM", "mL")
_DEVICE_UID = generate_uid(entropy_srcs=[MANUFACTURER])


def structured_report(
    content: Content, style: SrStyle, evidence: Sequence[Sequence[Frame]], seg: Dataset | None = None
) -> Dataset:
    """`evidence` holds the source images, by series."""
    device = hd.sr.DeviceObserverIdentifyingAttributes(uid=_DEVICE_UID, name=MANUFACTURER)
    text = (
        hd.sr.TextContentItem(_HEADINGS[sentence.kind], sentence.text, "CONTAINS")
        for sentence in wording.sentences(content)
    )
    groups = [
        *map(_answer_group, content.answers),
        *_outline_group(content, seg),
        *map(_concept_group, content.concepts),
    ]
    root: Dataset = hd.sr.ContainerContentItem(_title(content, style), is_content_continuous=False, template_id="1500")
    root.ContentSequence = [
        *hd.sr.LanguageOfContentItemAndDescendants(hd.sr.templates.DEFAULT_LANGUAGE),
        *hd.sr.ObserverContext(codes.DCM.Device, device),
        hd.sr.CodeContentItem(codes.DCM.ProcedureReported, _procedure(content), "HAS CONCEPT MOD"),
        # First, because viewers show items in order and these are the ones that people read.
        _container(Code("C0034375", "UMLS", "Qualitative Evaluations"), text),
        *([_container(codes.DCM.ImagingMeasurements, groups)] if groups else []),
    ]
    # highdicom's warning about a name with no caret, as Chinese ones are, would put that name in the log.
    nameless = deepcopy(content.subject)
    nameless.PatientName = nameless.ReferringPhysicianName = ""
    document: Dataset = _DOCUMENTS[style.sop_class](
        evidence=[nameless, *([seg] if seg else [])],
        content=root,
        is_complete=True,
        is_final=True,
        previous_versions=None if content.predecessor is None else [content.predecessor],
        coding_schemes=[hd.coding_schemes.CodingSchemeIdentificationItem(SCHEME, name="pacs-bridge local codes")],
        **new_instance(content),
    )
    document.copy_patient_and_study_information(content.subject)
    for stand_in in ("CurrentRequestedProcedureEvidenceSequence", "PertinentOtherEvidenceSequence"):
        document.pop(stand_in, None)
    if evidence:
        document.CurrentRequestedProcedureEvidenceSequence = [_references(content.subject, evidence, seg)]
    return document


def stated_tasks(document: Dataset) -> set[str]:
    """The titles of the tasks that one of our SRs answers."""
    groups = (
        group
        for section in document.ContentSequence
        if section.ConceptNameCodeSequence[0].CodeValue == codes.DCM.ImagingMeasurements.value
        for group in section.ContentSequence
    )
    return {group.ContentSequence[0].TextValue.partition(", from the ")[0] for group in groups}


def _title(content: Content, style: SrStyle) -> Code:
    """Never 126000 by default: without coordinates OHIF shows that as a black viewport."""
    if style.title:
        return _code(style.title)
    if content.outline or any(answer.task.population == "untreated_mass" for answer in content.answers):
        title: Code = codes.DCM.OncologyMeasurementReport
        return title
    return Code("AI-RESULT", SCHEME, "AI Result")


def _procedure(content: Content) -> Code | hd.sr.CodedConcept:
    if content.subject.get("Modality") == "SR" and content.predecessor is not None:
        for item in content.predecessor.ContentSequence:
            if item.ConceptNameCodeSequence[0].CodeValue == codes.DCM.ProcedureReported.value:
                return hd.sr.CodedConcept.from_dataset(item.ConceptCodeSequence[0])
    return _PROCEDURES.get(content.subject.get("Modality"), _ANY_PROCEDURE)


def _answer_group(answer: Answer) -> Dataset:
    task, measurements = answer.task, []
    finding = Code("NOT-ANALYSED", SCHEME, "Not analysed")
    if not answer.finding.abstained:
        finding = _code(task.outcome(answer.positive).code)
        # The class goes into the name: beside "IDH-wildtype", a bare "Probability: 5%" would be misread.
        names = (
            Code(codes.DCM.Probability.value, "DCM", fit(wording.probability_name(answer))),
            codes.DCM.ThresholdValue,
        )
        measurements = [
            hd.sr.Measurement(name, min(max(round(100 * float(number), 2), 0.01), 99.99), _PERCENT)
            for name, number in zip(names, wording.numbers(answer), strict=True)
        ]
    return _group(
        f"{task.title}, from the {answer.card.source}",
        finding_type=finding,
        finding_sites=[hd.sr.FindingSite(_code(task.site), laterality=_SIDES.get(answer.side or ""))],
        algorithm_id=hd.sr.AlgorithmIdentification(answer.card.name, answer.card.version),
        measurements=measurements,
    )


def _outline_group(content: Content, seg: Dataset | None) -> list[Dataset]:
    """TID 1501 like the rest: given one TID 1411 group, PixelMed demands a region of every group."""
    if content.outline is None or content.segmenter is None:
        return []
    card, task = content.segmenter.card, content.segmenter.task
    source = [hd.sr.SourceImageForMeasurement(seg.SOPClassUID, seg.SOPInstanceUID)] if seg else None
    volume = hd.sr.Measurement(codes.SCT.Volume, round(content.outline.millilitres, 1), _ML, referenced_images=source)
    group = _group(
        wording.WHOLE_TUMOUR,
        seg.SegmentSequence[0].TrackingUID if seg else None,
        finding_type=_code(task.positive.code),
        finding_sites=[hd.sr.FindingSite(_code(task.site))],
        algorithm_id=hd.sr.AlgorithmIdentification(card.name, card.version),
        measurements=[volume],
    )
    return [group]


def _concept_group(concept: Concept) -> Dataset:
    site = _code(concept.anatomy_code) if concept.anatomy_code else _BRAIN
    state = _STATES[wording.concept_state(concept)]
    size = [hd.sr.Measurement(codes.SCT.Diameter, float(concept.size_mm), _MM)] if concept.size_mm else []
    return _group(
        f"Report concept: {wording.concept_name(concept)}",
        finding_type=_code(concept.finding_code),
        finding_sites=[hd.sr.FindingSite(site, laterality=_SIDES.get(concept.side or ""))],
        measurements=size,
        qualitative_evaluations=[hd.sr.QualitativeEvaluation(Code("PRESENCE", SCHEME, "Presence"), state)],
    )


def _group(name: str, uid: str | None = None, **parts: object) -> Dataset:
    tracking = hd.sr.TrackingIdentifier(uid=uid or generate_uid(), identifier=name)
    group: Dataset = hd.sr.MeasurementsAndQualitativeEvaluations(tracking, **parts)[0]  # type: ignore[arg-type]
    group.ContinuityOfContent = "SEPARATE"
    return group


def _container(name: Code, items: Iterable[Dataset]) -> Dataset:
    container: Dataset = hd.sr.ContainerContentItem(name, is_content_continuous=False, relationship_type="CONTAINS")
    container.ContentSequence = list(items)
    return container


def _references(subject: Dataset, evidence: Sequence[Sequence[Frame]], seg: Dataset | None) -> Dataset:
    by_series = {
        frames[0].acquisition.series_uid: [reference_to(one) for one in {f.instance_uid: f for f in frames}.values()]
        for frames in evidence
    }
    if seg:
        instance = Dataset()
        instance.ReferencedSOPClassUID, instance.ReferencedSOPInstanceUID = seg.SOPClassUID, seg.SOPInstanceUID
        by_series[seg.SeriesInstanceUID] = [instance]
    study = Dataset()
    study.StudyInstanceUID = subject.StudyInstanceUID
    study.ReferencedSeriesSequence = []
    for uid, instances in by_series.items():
        series = Dataset()
        series.SeriesInstanceUID, series.ReferencedSOPSequence = uid, instances
        study.ReferencedSeriesSequence.append(series)
    return study


def _code(code: tasks.Code) -> Code:
    return Code(code.value, code.scheme, fit(code.meaning))

"""From findings to the files of each result."""

from dataclasses import replace
from datetime import datetime
from pathlib import Path

import pydicom
from pydicom import Dataset
from pydicom.errors import InvalidDicomError

from pacs_apps.analysis.gate import gated, why_no_tumour_task
from pacs_apps.analysis.job import Job
from pacs_apps.analysis.plan import Reading
from pacs_apps.analysis.study import Study
from pacs_apps.request import Outcome, ResultRequest, WrittenResult
from pacs_apps.results import MANUFACTURER, SEG_FILE, SR_FILE, SUMMARY_FILE, wording
from pacs_apps.results.capture import secondary_capture
from pacs_apps.results.content import Answer, Content
from pacs_apps.results.instance import is_demo, is_retraction
from pacs_apps.results.seg import segmentation
from pacs_apps.results.sr import stated_tasks, structured_report
from pacs_apps.results.subject import subject_of
from pacs_models.errors import InputError
from pacs_models.roles import Role
from pacs_models.text.concepts import extract


def write_results(job: Job, study: Study, from_report: list[Answer], readings: list[Reading]) -> Outcome:
    segmenter = next((reading for reading in readings if reading.segments), None)
    answers = [answer for reading in readings if not reading.segments for answer in reading.answers] + from_report
    if segmenter:
        answers = [gated(answer, why_no_tumour_task(segmenter.findings[0], job.text)) for answer in answers]
    demo = _is_demo(job, answers)
    written = []
    for result in job.request.results:
        content = _content(job, study, answers, readings, result)
        folder = job.output / result.folder
        for stale in (SR_FILE, SUMMARY_FILE, SEG_FILE):  # or an earlier run's result would pass for this one's
            (folder / stale).unlink(missing_ok=True)
        if content:
            written.append(_write(folder, result, content, study))
            demo |= content.demo
    findings = tuple(answer.finding for answer in answers)
    if segmenter and not _of_tumours(answers):  # No other finding would say why there is no outline.
        findings += tuple(finding for finding in segmenter.findings if finding.abstained)
    volume = round(segmenter.outline.millilitres, 1) if segmenter and segmenter.outline else None
    made = tuple(dict.fromkeys(made.role for reading in _used(readings) for made in reading.synthetic))
    return Outcome(
        findings=findings,
        results=tuple(written),
        demo=demo,
        tumour_ml=volume,
        synthesised=made,
        left_out=_left_out(readings),
    )


def _used(readings: list[Reading]) -> list[Reading]:
    return [reading for reading in readings if any(not finding.abstained for finding in reading.findings)]


def _left_out(readings: list[Reading]) -> dict[Role, str]:
    return {role: cause for reading in _used(readings) for role, cause in reading.left_out.items()}


def _is_demo(job: Job, answers: list[Answer]) -> bool:
    return any(card.demo for card in (*(answer.card for answer in answers), *job.aids.cards))


def _of_tumours(answers: list[Answer]) -> bool:
    return any(answer.task.population == "untreated_mass" for answer in answers)


def _content(
    job: Job, study: Study, answers: list[Answer], readings: list[Reading], result: ResultRequest
) -> Content | None:
    """None where there is nothing to say, or no study to file it under."""
    request = job.request
    predecessor = _read_predecessor(result.predecessor) if result.predecessor else None
    demo = _is_demo(job, answers)
    subject = study.subject
    if request.withdraw and predecessor is not None:
        subject = subject_of(predecessor)
    if subject is None:
        return None
    content = Content(subject, request.route, result.version, datetime.now(), demo, request.note, predecessor)
    if not request.withdraw:
        content = _with_findings(content, job, answers, readings)
    if not content.retraction:
        return content
    if predecessor is None or (is_retraction(predecessor) and not request.withdraw):
        return None
    return replace(content, demo=demo or is_demo(predecessor))


def _with_findings(content: Content, job: Job, answers: list[Answer], readings: list[Reading]) -> Content:
    # A task's answers stand together, so that a disagreement is seen.
    tasks = [answer.task.name for answer in answers]
    stated = sorted((answer for answer in answers if answer.applies), key=lambda answer: tasks.index(answer.task.name))
    earlier = set() if content.predecessor is None else stated_tasks(content.predecessor)
    gone = earlier - {answer.task.title for answer in stated}
    lapsed = {answer.task.title: answer for answer in answers if answer.task.title in gone}
    concepts = extract(job.text) if job.request.concepts and job.text else []
    used = _used(readings)
    for reading in readings:
        if reading.segments and (reading.outline or (reading.answers[0].applies and _of_tumours(stated))):
            content = replace(content, segmenter=reading.answers[0], outline=reading.outline)
    return replace(
        content,
        synthetic=tuple({made.role: made for reading in used for made in reading.synthetic}.values()),
        left_out=tuple(_left_out(readings).items()),
        answers=tuple(stated),
        lapsed=tuple(lapsed.values()),
        concepts=tuple({wording.concept_phrase(concept): concept for concept in concepts}.values()),
        report=job.request.report,
        inputs=tuple({role: series for reading in used for role, series in reading.series.items()}.items()),
        picture=next((reading.picture for reading in used), None),
    )


def _read_predecessor(path: Path) -> Dataset:
    try:
        document = pydicom.dcmread(path)
    except (OSError, InvalidDicomError) as error:
        raise InputError(f"The predecessor {path} cannot be read as DICOM.") from error
    if document.get("Manufacturer") != MANUFACTURER or "ContentSequence" not in document:
        raise InputError(f"The predecessor {path} is not an SR of pacs-bridge.")
    return document


def _write(folder: Path, result: ResultRequest, content: Content, study: Study) -> WrittenResult:
    # With no image read, one is named all the same: some viewers find an SR's study by its evidence.
    evidence = [series.frames for _, series in content.inputs] or [series.frames[:1] for series in study.series[:1]]
    objects = {SUMMARY_FILE: secondary_capture(content)} if result.style.summary_image else {}
    if seg := segmentation(content) if result.style.segmentation else None:
        objects[SEG_FILE] = seg
    objects[SR_FILE] = structured_report(content, result.style, evidence, seg)
    folder.mkdir(parents=True, exist_ok=True)
    for name, dataset in objects.items():
        dataset.save_as(folder / name, enforce_file_format=True)
    sentences = tuple(sentence.text for sentence in wording.sentences(content))
    return WrittenResult(folder=result.folder, files=tuple(objects), sentences=sentences)

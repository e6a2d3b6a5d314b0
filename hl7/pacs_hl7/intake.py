"""Bytes to reports, orders and patient merges."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime

from pacs_hl7.exams import names_study, read_exam, read_ids
from pacs_hl7.identifiers import read_identifiers
from pacs_hl7.messages import (
    RESULT_NOTICE,
    RESULT_SCHEME,
    Message,
    Order,
    PatientMerge,
    Report,
    ReportStatus,
    UnreadableMessage,
)
from pacs_hl7.observations import Observation, assemble, has_addendum, read_notes, read_observations
from pacs_hl7.profile import DEFAULT_PROFILE, Profile, Section
from pacs_hl7.segments import Group, Segment, first_time, read_segments, read_time, split_messages
from pacs_hl7.statuses import ORDER_CANCELLED, WITHDRAWN, report_status, status_of

MAX_EXAMS = 200  # in one message
_ORDERS = {"ORM", "OMG", "OMI"}
_MERGES = {"A18", "A30", "A34", "A36", "A39", "A40", "A46", "A47"}
# These announce a document without its text. Read as a change of status, they would sign an older text.
_NOTIFICATIONS = {"T01", "T05", "T07", "T09"}
_REPORTED_AT = ("TXA-8", "TXA-22.15", "OBR-22", "MSH-7", "TXA-7", "TXA-6")


def read_messages(raw: bytes, profile: Profile = DEFAULT_PROFILE) -> list[Message]:
    """Every message of a frame, a batch or a file."""
    parts = split_messages(raw)
    if not parts and b"HS" not in raw:
        raise UnreadableMessage("it is empty")
    return [read_message(part, profile) for part in parts]


def read_message(raw: bytes, profile: Profile = DEFAULT_PROFILE) -> Message:
    """One of the parts that `split_messages` gives."""
    segments = read_segments(raw, profile.charset)
    header = segments[0]
    kind, _, event = header.get(9).upper().partition("_")
    event = header.get(9, 2).upper() or event or Group(segments).first("EVN-1")
    if not (len(kind) == 3 and kind.isalnum()):
        raise UnreadableMessage("MSH-9 names no message type")
    items: tuple[Report | Order | PatientMerge, ...] = ()
    if (kind == "ORU" and event in ("R01", "")) or (kind == "MDM" and event not in _NOTIFICATIONS):
        items = tuple(_reports(segments, kind, event, profile))
    elif kind in _ORDERS:
        items = tuple(_order(group, profile) for group in _order_groups(segments))
    elif kind == "ADT" and event in _MERGES:
        items = tuple(_merges(segments, profile))
    return Message(
        type=f"{kind}^{event}".rstrip("^"),
        control_id=header.get(10),
        sender="@".join(filter(None, (header.get(3), header.get(4)))),
        production=header.get(11).upper()[:1] not in ("T", "D"),
        items=items,
        identifiers=read_identifiers(segments) if items else (),
    )


def _order_groups(segments: list[Segment]) -> list[Group]:
    """One group for each ORC or OBR, with the header and its own patient's segments."""
    groups: list[list[Segment]] = []
    patient: list[Segment] = []
    current: list[Segment] | None = None
    has_request = False
    for segment in segments[1:]:
        if segment.name == "PID":
            patient, current = [segment], None
        elif segment.name == "ORC" or (segment.name == "OBR" and (current is None or has_request)):
            if not patient:
                raise UnreadableMessage(f"it has no PID segment before its {segment.name}")
            if len(groups) == MAX_EXAMS:
                raise UnreadableMessage(f"it is about more than {MAX_EXAMS} exams")
            groups.append(current := [segments[0], *patient, segment])
            has_request = segment.name == "OBR"
        elif current is not None:
            current.append(segment)
            has_request |= segment.name == "OBR"
        elif segment.name != "NTE" and 0 < len(patient) < 100:
            patient.append(segment)
    return [Group(group) for group in groups]


def _order(group: Group, profile: Profile) -> Order:
    cancelled = bool(ORDER_CANCELLED.intersection(group.values("ORC-1", "ORC-5")))
    return Order(read_exam(group, profile, scheduled=True), cancelled)


def _merges(segments: list[Segment], profile: Profile) -> Iterator[PatientMerge]:
    """Each MRG goes with the PID before it."""
    if not any(segment.name == "MRG" for segment in segments):
        raise UnreadableMessage("the merge has no MRG segment")
    patient: list[Segment] = []
    for segment in segments:
        if segment.name == "PID":
            patient = [segment]
        elif segment.name == "MRG":
            group = Group([*patient, segment])
            prior = read_ids(group, ("MRG-1", "MRG-4", "MRG-2"), profile)
            surviving = read_ids(group, profile.patient_id, profile)
            if not (prior and surviving):
                raise UnreadableMessage("the merge lacks a patient ID in PID-3 or MRG-1")
            yield PatientMerge(prior, surviving)


def _reports(segments: list[Segment], kind: str, event: str, profile: Profile) -> list[Report]:
    if any(segment.name == "DSC" and segment.raw(1) for segment in segments) or segments[0].get(14):
        raise UnreadableMessage("it is one part of a report that is continued over several messages (DSC, MSH-14)")
    groups = _document_groups(segments) if kind == "MDM" else _result_groups(segments)
    reports = [_report(group, event, profile) for group in groups]
    if not any(reports):
        raise UnreadableMessage(
            "the report is not text in OBX: it is a PDF, another document, a link, or in NTE (see `text_in_notes`)"
        )
    return [report for report in reports if report]


def _result_groups(segments: list[Segment]) -> list[Group]:
    groups = [group for group in _order_groups(segments) if group.named("OBR") or group.named("OBX")]
    if not groups:
        raise UnreadableMessage("the report has no OBR segment")
    # One report on several exams: a run of OBR with one patient and one status, then the text.
    for at in reversed(range(len(groups) - 1)):
        group, following = groups[at : at + 2]
        linked = group.named("PID") == following.named("PID") and group.first("OBR-25") == following.first("OBR-25")
        if linked and not group.named("OBX"):
            text = [obx for obx in following.named("OBX") if not names_study(obx)]
            groups[at] = Group([*group.segments, *text])
    return groups


def _document_groups(segments: list[Segment]) -> list[Group]:
    """The document, from TXA on, is about each of the orders before it."""
    names = [segment.name for segment in segments]
    if "TXA" not in names or names.count("PID") != 1:
        raise UnreadableMessage("the document needs one PID segment and a TXA segment")
    start = names.index("TXA")
    orders = _order_groups(segments[:start]) or [Group(each for each in segments[:start] if each.name != "NTE")]
    return [Group([*order.segments, *segments[start:]]) for order in orders]


def _report(group: Group, event: str, profile: Profile) -> Report | None:
    """None where there is a report but not as text. As a mere change of status, it would sign an older text."""
    observations = read_observations(group, profile)
    machine_made = group.first("OBR-4.3") == RESULT_SCHEME or (
        any(each.ours for each in observations) and not any(each.text for each in observations if not each.ours)
    )
    if not machine_made:  # A RIS may file our lines into the radiologist's report.
        observations = [each for each in observations if not each.ours]
    written = [each for each in observations if each.text.strip()]
    status = report_status(group, event, [each.status for each in written or observations], profile)
    report = Report(read_exam(group, profile), status, "", _reported_at(group, profile), machine_made)
    if status in WITHDRAWN:
        # It may bear the time of the first version, and yet it withdraws every version that was sent before it.
        times = (report.reported_at, first_time(group.values("MSH-7"), profile.timezone))
        return replace(report, reported_at=max(filter(None, times), default=None))

    lines = list(_lines(observations, status, profile))
    notes = read_notes(group)
    if written or profile.text_in_notes:
        lines += [("body" if profile.text_in_notes else "note", note) for note in notes]
    if not (text := assemble(lines)):
        text_elsewhere = any(notes) or any(each.attachment for each in observations)
        if any(each.status == "U" for each in observations):
            return report
        if text_elsewhere:
            return None
        # A correction that brings no text must not sign the text that it corrects.
        return report if status is ReportStatus.FINAL else replace(report, status=ReportStatus.PRELIMINARY)
    if status is not ReportStatus.PRELIMINARY and has_addendum(text):
        status = ReportStatus.ADDENDUM
    machine_made |= " ".join(text[:200].split()).startswith(RESULT_NOTICE)
    return replace(report, status=status, text=text, machine_made=machine_made)


def _lines(observations: list[Observation], status: ReportStatus, profile: Profile) -> Iterator[tuple[Section, str]]:
    meanings = {code: status_of(code, profile) for code in {each.status for each in observations}}
    # Appended lines beside signed ones are the addendum. Where all are marked, they may repeat the report.
    appended_to = status is ReportStatus.ADDENDUM and ReportStatus.FINAL in meanings.values()
    for each in observations:
        meaning = meanings[each.status]
        if meaning not in WITHDRAWN and not each.attachment:
            yield "addendum" if appended_to and meaning is ReportStatus.ADDENDUM else each.section, each.text


def _reported_at(group: Group, profile: Profile) -> datetime | None:
    sent = read_time(group.first("MSH-7"))
    return first_time(group.values(*_REPORTED_AT), profile.timezone or (sent.tzinfo if sent else None))

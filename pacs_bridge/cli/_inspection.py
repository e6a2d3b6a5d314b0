"""The rows that `inspect` prints, as JSON or for people."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.table import Table
from rich.text import Text

from pacs_apps.request import RoleRule
from pacs_hl7.intake import read_message
from pacs_hl7.messages import Exam, Message, Order, PatientMerge, Report, UnreadableMessage
from pacs_hl7.profile import DEFAULT_PROFILE, Profile, load_profile
from pacs_hl7.segments import looks_like_hl7, split_messages
from pacs_models.errors import InputError
from pacs_models.text.concepts import extract
from pacs_models.text.sections import split_sections

Row = dict[str, Any]
MOST_BYTES = 64 * 2**20


def inspect(path: Path, profile: Path | None, config: Path | None, order: str) -> tuple[list[Row], list[str]]:
    """What was understood, and the cause for each message that was not."""
    rules: Sequence[RoleRule] = ()
    if config:
        from pacs_bridge.settings import load_settings

        settings = load_settings(config)
        profile, rules = profile or settings.hl7.profile, settings.role_rules
    if path.is_dir():
        return _series_rows(path, rules, order), []
    if not path.is_file():
        raise InputError(f"There is no file or folder at {path}.")
    with path.open("rb") as file:
        start = file.read(4096)
    if start[128:132] == b"DICM":
        raise InputError(f"{path} is one DICOM file: give the folder of its study.")
    if not looks_like_hl7(start):
        from pacs_bridge.cli._report_file import read_report

        return [_row("text", [], read_report(path, None)[0].text)], []
    if path.stat().st_size > MOST_BYTES:
        raise InputError(f"{path} is larger than {MOST_BYTES // 2**20} MB, the limit for an HL7 file.")
    return _hl7_rows(path.read_bytes(), load_profile(profile) if profile else DEFAULT_PROFILE)


def _series_rows(folder: Path, rules: Sequence[RoleRule], order: str) -> list[Row]:
    from pacs_apps.series import choose, scan

    if not (found := scan(folder)):
        raise InputError(f"{folder} holds no DICOM files.")
    return [
        {
            "series_uid": choice.series.uid,
            "description": choice.series.description,
            "role": choice.role,
            "chosen": choice.chosen,
            "reason": choice.reason,
            "study_uid": choice.series.study_uid,
            "number": choice.series.number,
            "modality": choice.series.modality,
            "images": choice.series.images,
        }
        for choice in choose(found, rules, order)
    ]


def _hl7_rows(raw: bytes, profile: Profile) -> tuple[list[Row], list[str]]:
    rows: list[Row] = []
    faults = []
    parts = split_messages(raw)
    for number, part in enumerate(parts, 1):
        try:
            rows += _message_rows(read_message(part, profile))
        except UnreadableMessage as error:
            faults.append(f"message {number}: {error}" if len(parts) > 1 else str(error))
    return rows, faults


def _message_rows(message: Message) -> Iterator[Row]:
    about = {"control_id": message.control_id, "production": message.production}
    reports = [item for item in message.items if isinstance(item, Report)]
    for report in reports:
        state = {"status": report.status, "reported_at": report.reported_at, "machine_made": report.machine_made}
        yield _row(message.type, [report.exam], report.text) | state | about
    if reports:
        return
    orders = [item for item in message.items if isinstance(item, Order)]
    row = _row(message.type, [order.exam for order in orders], "") | about
    if orders:
        row["status"] = "cancelled" if all(order.cancelled for order in orders) else "ordered"
    if merges := [item for item in message.items if isinstance(item, PatientMerge)]:
        row["patient_ids"] = [each.value for merge in merges for each in merge.surviving]
        row["prior_patient_ids"] = [each.value for merge in merges for each in merge.prior]
    yield row | {"ignored": not message.items}


def _row(kind: str, exams: list[Exam], text: str) -> Row:
    first = exams[0] if exams else Exam()
    sections = split_sections(text)
    return {
        "type": kind,
        "patient_ids": list(dict.fromkeys(each.value for exam in exams for each in exam.patient.ids)),
        "accessions": list(dict.fromkeys(number for exam in exams for number in exam.accessions)),
        "study_uid": first.study_uid or None,
        "exam_date": first.exam_date,
        "modality": first.modality,
        "description": first.description,
        "status": None,
        "text": text,
        "findings": sections.findings,
        "impression": sections.impression,
        "addendum": sections.addendum,
        "concepts": [concept.row() for concept in extract(text)],
    }


def show(rows: list[Row]) -> None:
    console = Console()
    if rows and "series_uid" in rows[0]:
        for study in dict.fromkeys(row["study_uid"] for row in rows):
            console.print(_plain(f"Study {study}"), style="bold")
            series = [row for row in rows if row["study_uid"] == study]
            console.print(_table(series, ("number", "modality", "description", "images", "role", "chosen", "reason")))
        return
    for row in rows:
        facts = Table.grid(padding=(0, 2))
        facts.add_column(style="bold", no_wrap=True)
        facts.add_column(overflow="fold")
        for key, value in row.items():
            if key not in ("text", "concepts", "production") and value:
                facts.add_row(key.replace("_", " "), _plain(value))
        if row.get("production") is False:
            facts.add_row("production", "no: it reaches only test destinations")
        console.rule()
        console.print(facts)
        if row["concepts"]:
            console.print()
            console.print(_table(row["concepts"], tuple(row["concepts"][0])))


def _table(rows: list[Row], keys: tuple[str, ...]) -> Table:
    table = Table(*(key.replace("_", " ") for key in keys), box=None)
    for row in rows:
        table.add_row(*(_plain(row[key]) for key in keys), style="green" if row.get("chosen") else None)
    return table


def _plain(value: object) -> Text:
    """Neither rich's markup nor a terminal's escape sequences in a message take effect."""
    if isinstance(value, list):
        value = ", ".join(value)
    words = "yes" if value is True else "" if value is None or value is False else str(value)
    return Text("".join(char if char.isprintable() or char == "\n" else " " for char in words))

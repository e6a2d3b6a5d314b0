"""Indexes the reports in HL7 files and in a table. They stay apart from the live feed's: no case sees them."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial
from itertools import chain
from pathlib import Path

from sqlalchemy import delete, func, insert, select
from sqlalchemy.orm import Session

from pacs_bridge.archive import digest
from pacs_bridge.deidentify.header import row_identifiers
from pacs_bridge.harvest.exclusions import Exclusions
from pacs_bridge.harvest.ledger import VERSION, Version, Why
from pacs_bridge.intake.messages import site_profile
from pacs_bridge.matching import keys_of
from pacs_bridge.records.database import marks
from pacs_bridge.records.documents import as_merges
from pacs_bridge.records.tables import Mark, Merge, OldReport
from pacs_bridge.report_versions import WITHDRAWALS
from pacs_bridge.settings.harvest import ReportSources
from pacs_bridge.site import Site
from pacs_bridge.site_tables import ACCESSION, PATIENT, STUDY_UID, Line, lines_of, table_with
from pacs_hl7 import messages as hl7
from pacs_hl7.intake import read_message
from pacs_hl7.profile import Profile
from pacs_hl7.segments import split_messages
from pacs_hl7.statuses import status_of
from pacs_models.errors import InputError

INDEXED, UNFINISHED = "harvest-file", -1  # The mark of a file counts its unreadable messages.
BATCH = 500
LARGEST_FILE = 2**30
UNDATED = datetime.fromtimestamp(0, UTC)
TEXT = ("text", "report", "report_text")
STATUS = ("report_status", "result_status", "status")


@dataclass(frozen=True)
class Read:
    """How far a file has been read."""

    unreadable: int


Item = Version | hl7.PatientMerge | Read


def index_old_reports(site: Site, sources: ReportSources, exclusions: Exclusions, wait: Callable[[], None]) -> bool:
    """Reads the files that are new or changed, and says whether there were any. `wait` is called between batches."""
    profile = site_profile(site)
    readers = {path: partial(_hl7_file, path, profile) for path in _files(sources.hl7_folder)}
    if sources.table:
        readers[sources.table] = partial(_table, sources.table, profile, sources.date_format)
    reading = digest(profile, sources.date_format)
    origins = {_origin(path, reading): reader for path, reader in readers.items()}
    with site.records.read() as session:
        indexed = marks(session, INDEXED)
    batch: list[tuple[str, Item]] = []
    unread = [origin for origin in origins if indexed.get(origin, UNFINISHED) == UNFINISHED]
    for origin in unread:
        for item in chain([Read(UNFINISHED)], origins[origin]()):
            batch.append((origin, item))
            if len(batch) >= BATCH:
                wait()
                file_items(site, batch, exclusions)
                batch = []
    file_items(site, batch, exclusions)
    for origin in indexed.keys() - origins.keys():
        _drop(site, origin)
    return bool(unread)


def unreadable_messages(site: Site) -> int:
    with site.records.read() as session:
        return int(session.scalar(select(func.sum(Mark.value)).where(Mark.kind == INDEXED, Mark.value > 0)) or 0)


def file_items(site: Site, items: Iterable[tuple[str, Item]], exclusions: Exclusions) -> None:
    rows, others = [], list[Mark | Merge]()
    for origin, item in items:
        if isinstance(item, Read):
            others.append(Mark(kind=INDEXED, name=origin, value=item.unreadable))
        elif isinstance(item, hl7.PatientMerge):
            others += as_merges(item)
        elif exclusions.of([each.value for each in item.report.exam.patient.ids]) is not Why.FORGOTTEN:
            content = VERSION.dump_json(item).decode()
            rows += [{"origin": origin, "key": key, "content": content} for key in keys_of(item.report.exam)]
    with site.records.write() as session:
        if rows:
            session.connection().execute(insert(OldReport), rows)
        for row in others:
            session.merge(row)


def old_versions(session: Session, keys: set[str]) -> list[Version]:
    contents = session.scalars(select(OldReport.content).where(OldReport.key.in_(keys)).order_by(OldReport.id))
    return [VERSION.validate_json(each) for each in contents]


def _drop(site: Site, origin: str) -> None:
    """A batch at a time: the listeners write to the same database."""
    some = select(OldReport.id).where(OldReport.origin == origin).limit(BATCH)
    while True:
        with site.records.write() as session:
            if session.connection().execute(delete(OldReport).where(OldReport.id.in_(some))).rowcount < BATCH:
                session.execute(delete(Mark).where(Mark.kind == INDEXED, Mark.name == origin))
                return


def _files(folder: Path | None) -> list[Path]:
    if folder and not folder.is_dir():
        raise InputError(f"{folder} is not a folder of HL7 files.")
    return sorted(path for path in folder.rglob("[!.]*") if path.is_file()) if folder else []


def _origin(path: Path, reading: str) -> str:
    try:
        status = path.stat()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    return digest(path, status.st_size, status.st_mtime_ns, reading)


def _hl7_file(path: Path, profile: Profile) -> Iterator[Item]:
    """Its name may be a patient's, so no error quotes it."""
    unreadable, written = 0, _written(path)
    if path.stat().st_size > LARGEST_FILE:
        raise InputError("A file under `hl7_folder` is larger than 1 GB. Split it.")
    for part in split_messages(path.read_bytes()):
        try:
            message = read_message(part, profile)
        except hl7.UnreadableMessage:
            unreadable += 1
            continue
        for item in message.items if message.production else ():
            if isinstance(item, hl7.PatientMerge):
                yield item
            elif isinstance(item, hl7.Report) and not item.machine_made:
                yield Version(_dated(item, written), message.identifiers)
    yield Read(unreadable)


def _table(path: Path, profile: Profile, date_format: str | None) -> Iterator[Item]:
    table, written = table_with(path, TEXT), _written(path)
    if not table or not all(set(names) & set(table.columns) for names in (PATIENT, ACCESSION + STUDY_UID)):
        raise InputError(f"{path} needs the columns `text`, `patient_id`, and `accession` or `study_uid`.")
    for line in lines_of(table, date_format):
        if not " ".join(line.get(*TEXT)[:200].split()).startswith(hl7.RESULT_NOTICE):
            yield Version(_dated(_report(line, profile), written), tuple(row_identifiers(line.cells)))
    yield Read(0)


def _report(line: Line, profile: Profile) -> hl7.Report:
    patient = hl7.Patient(
        (hl7.PatientId(line.id(*PATIENT), line.get("issuer")),),
        birth_date=line.day("birth_date", "date_of_birth", "dob"),
    )
    accessions = tuple(filter(None, [line.id(*ACCESSION)]))
    exam = hl7.Exam(patient, accessions, line.get(*STUDY_UID), line.day("exam_date", "study_date"))
    stated = [line.cells[column] for column in (*STATUS, *line.cells) if "status" in column and column in line.cells]
    status = status_of(stated[0].upper(), profile) if stated else hl7.ReportStatus.FINAL
    at = line.time("reported_at", "report_date")
    at = at and at.replace(tzinfo=at.tzinfo or profile.timezone).astimezone(UTC)
    return hl7.Report(exam, status, "" if status in WITHDRAWALS else line.get(*TEXT), at)


def _written(path: Path) -> datetime:
    return datetime.fromtimestamp(path.stat().st_mtime, UTC)


def _dated(report: hl7.Report, written: datetime) -> hl7.Report:
    """With no time of its own, a text yields to every dated version, and a withdrawal to none that is older."""
    return replace(report, reported_at=report.reported_at or (written if report.status in WITHDRAWALS else UNDATED))

"""Joins the site's label tables to the pairs. Only numbers and known class names get through."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date

from sqlalchemy import select, update

from pacs_bridge.harvest.dataset import COLUMNS
from pacs_bridge.harvest.ledger import Fate
from pacs_bridge.matching import StudyIdentity
from pacs_bridge.records.documents import aliases_of
from pacs_bridge.records.tables import Harvested
from pacs_bridge.settings.harvest import LabelTable
from pacs_bridge.site import Site
from pacs_bridge.site_tables import ACCESSION, PATIENT, STUDY_UID, Line, lines_of, table_with
from pacs_hl7.messages import PatientId
from pacs_models.dataset import UNKNOWN, YES_NO
from pacs_models.errors import InputError
from pacs_models.roles import ROLES
from pacs_models.tasks import BUILT_IN, load_task

RESERVED = {*COLUMNS, *ROLES, *PATIENT, *ACCESSION, *STUDY_UID, "study", "mask"}
SMALL_NUMBER = re.compile(r"-?\d{1,3}(?:[.,]\d+)?")
DATED = re.compile(r"(?<![a-z])date(?![a-z])")
BATCH = 500


@dataclass(frozen=True)
class Label:
    accession: str
    patient: PatientId
    day: date | None
    window_days: int
    values: dict[str, str]


@dataclass(frozen=True)
class Pair:
    study: StudyIdentity
    pseudonym: str
    modality: str


def read_labels(tables: Sequence[LabelTable]) -> list[Label]:
    return [label for table in tables for label in _labels_in(table)]


def _labels_in(settings: LabelTable) -> Iterator[Label]:
    columns = ["_".join(name.lower().split()) for name in settings.columns]
    if taken := RESERVED.intersection(columns):
        raise InputError(f"'{taken.pop()}' cannot be a label column of {settings.table}.")
    table = table_with(settings.table, ACCESSION + PATIENT)
    if not table or not set(columns) <= set(table.columns):
        raise InputError(f"{settings.table} needs `accession` or `patient_id`, and the columns: {', '.join(columns)}.")
    # A date that went unnoticed would hand the label to the studies after the operation too.
    dated = [column for column in table.columns if DATED.search(column) and "birth" not in column]
    if len(dated) > 1 and "date" not in dated:
        raise InputError(f"{settings.table} has several dates. Name the one that dates the labels `date`.")
    date_column = dated[0] if len(dated) == 1 else "date"
    allowed = {_spelling(each) for each in (*settings.values, *YES_NO, *_class_names())}
    for line in lines_of(table, settings.date_format):
        patient = PatientId(line.id(*PATIENT), line.get("issuer"))
        values = {column: _value(line, column, allowed) for column in columns}
        yield Label(line.id(*ACCESSION), patient, line.day(date_column), settings.window_days, values)


def _class_names() -> Iterator[str]:
    for task in (load_task(path.stem) for path in BUILT_IN.glob("*.yaml")):
        for outcome in (task.positive, task.negative):
            yield from (outcome.label, outcome.text, *outcome.synonyms)


def _spelling(value: str) -> str:
    return re.sub(r"[\s_-]", "", value).casefold()


def _value(line: Line, column: str, allowed: set[str]) -> str:
    if (value := line.get(column)).casefold() in UNKNOWN:
        return ""
    if not SMALL_NUMBER.fullmatch(value) and _spelling(value) not in allowed:
        raise line.fault(f"{column} is no class name or small number. If it names nobody, list it under `values`.")
    return value


def join_labels(site: Site, labels: Sequence[Label]) -> None:
    """Afresh each time: a new study may take a label from an older one. Labels that disagree leave a blank."""
    columns = (Harvested.study_uid, Harvested.patient_id, Harvested.issuer, Harvested.accession, Harvested.study_date)
    query = select(*columns, Harvested.pseudonym, Harvested.cells, Harvested.labels)
    by_accession, by_patient = defaultdict(list), defaultdict(list)
    with site.records.read() as session:
        rows = session.execute(query.where(Harvested.fate == Fate.PAIR)).all()
        for row in rows if labels else ():
            patient = PatientId(row.patient_id, row.issuer)
            study = StudyIdentity(
                row.study_uid, patient, row.accession, None, row.study_date, aliases_of(session, patient)
            )
            pair = Pair(study, row.pseudonym, row.cells["modality"])
            by_accession[row.accession].append(pair)
            for value in {each.value for each in (patient, *study.aliases)}:
                by_patient[value].append(pair)
    said: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    for label in labels:
        named = by_accession.get(label.accession) if label.accession else by_patient.get(label.patient.value)
        for pair in bearers(label, named or []):
            for column, value in label.values.items():
                if value:
                    said[pair.study.study_uid, column][_spelling(value)] = value
    names, changes = {column for label in labels for column in label.values}, []
    for row in rows:
        values = {column: list(said.get((row.study_uid, column), {}).values()) for column in names}
        if (joined := {column: each[0] if len(each) == 1 else "" for column, each in values.items()}) != row.labels:
            changes.append({"study_uid": row.study_uid, "labels": joined})
    for start in range(0, len(changes), BATCH):
        with site.records.write() as session:
            session.execute(update(Harvested), changes[start : start + BATCH])


def bearers(label: Label, named: Sequence[Pair]) -> list[Pair]:
    """Of the pairs that have the label's accession number or patient ID, those that get the label."""
    own = [pair for pair in named if not label.patient.value or pair.study.is_patient([label.patient])]
    if len({pair.pseudonym for pair in own}) > 1:
        return []
    if label.accession or label.day is None:
        return own
    days_before = {pair: (label.day - pair.study.study_date).days for pair in own if pair.study.study_date}
    within = {pair: days for pair, days in days_before.items() if 0 <= days <= label.window_days}
    return [
        pair
        for pair, days in within.items()
        if not any(other.modality == pair.modality and closer < days for other, closer in within.items())
    ]

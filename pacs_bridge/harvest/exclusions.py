"""Patients who must not be in the dataset: those on the site's opt-out list, and those who were forgotten."""

import re
import unicodedata
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from pacs_bridge.archive import digest
from pacs_bridge.harvest.ledger import Why
from pacs_bridge.records.database import marks
from pacs_bridge.site import Site
from pacs_bridge.site_tables import PATIENT, Line, lines_of, table_with
from pacs_models.errors import InputError

FORGOTTEN = "forgotten"
ONE_ID = re.compile(r"(?=.*\d)[\w./-]+|\d{1,4}(?:[ -]\d{1,4})+")


def loosely(patient_id: str) -> str:
    """Lists lose case, punctuation and leading zeros. To leave out one patient too many is the safe mistake."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", patient_id).casefold()).lstrip("0")


def forgotten_name(patient_id: str) -> str:
    return digest(FORGOTTEN, patient_id)


@dataclass(frozen=True)
class Exclusions:
    opted_out: Collection[str] = ()
    forgotten: Collection[str] = ()

    @classmethod
    def read(cls, site: Site, opt_out: Path | None) -> "Exclusions":
        with site.records.read() as session:
            return cls(read_opt_out(opt_out) if opt_out else (), marks(session, FORGOTTEN))

    def of(self, patient_ids: Collection[str]) -> Why | None:
        if self.forgotten and any(forgotten_name(each) in self.forgotten for each in patient_ids):
            return Why.FORGOTTEN
        return (
            Why.OPTED_OUT if self.opted_out and any(loosely(each) in self.opted_out for each in patient_ids) else None
        )


def read_opt_out(path: Path) -> set[str]:
    """A table with a column `patient_id`, or an ID to a line. Anything doubtful is an error: no row may be missed."""
    table = table_with(path, PATIENT)
    lines = list(lines_of(table) if table else _bare_lines(path))
    if not table and not lines:
        raise InputError(f"{path} is empty. An opt-out list with nobody on it holds the line `patient_id`.")
    ids = set()
    for line in lines:
        values = {line.id(column) for column in PATIENT} - {""}
        if not values or not all(ONE_ID.fullmatch(each) or (table and each.isalpha()) for each in values):
            raise line.fault("this is not one patient ID. Give an ID to a line, or a table with a column `patient_id`.")
        ids |= set(map(loosely, values))
    return ids


def _bare_lines(path: Path) -> Iterator[Line]:
    if path.suffix.lower() in (".xlsx", ".xlsm"):
        raise InputError(f"{path} has no column `patient_id`.")
    for number, text in enumerate(path.read_text(encoding="utf-8-sig").splitlines(), 1):
        if value := text.partition("#")[0].strip().strip('",;'):
            yield Line(path, number, {PATIENT[0]: value})

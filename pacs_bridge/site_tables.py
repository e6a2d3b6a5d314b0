"""Tables that a site keeps by hand or exports: their columns, under the usual names, and their dates."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime
from pathlib import Path

from pacs_models.errors import InputError
from pacs_models.tables import Table, read_table

PATIENT = ("patient_id", "patientid", "mrn")
ACCESSION = ("accession", "accession_number", "accessionnumber")
STUDY_UID = ("study_uid", "study_instance_uid", "studyinstanceuid")
ROUNDED = re.compile(r"\d(?:[.,]\d+)?[eE]\+\d+")
PLAIN_FORMATS = ("%Y/%m/%d", "%d.%m.%Y", "%d-%b-%Y", "%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y")


@dataclass(frozen=True)
class Line:
    """A row. Its errors name the row and never the value, since they reach the log."""

    path: Path
    number: int
    cells: dict[str, str]
    date_format: str | None = None

    def fault(self, text: str) -> InputError:
        return InputError(f"{self.path}, row {self.number}: {text}")

    def get(self, *columns: str) -> str:
        return next(filter(None, map(self.cells.get, columns)), "")

    def id(self, *columns: str) -> str:
        if ROUNDED.fullmatch(value := self.get(*columns)):
            raise self.fault(f"a spreadsheet has rounded the {columns[0]}. Export that column as text.")
        return re.sub(r"^(\d+)\.0$", r"\1", value)

    def time(self, *columns: str) -> datetime | None:
        if not (value := self.get(*columns)):
            return None
        with suppress(ValueError):
            return datetime.fromisoformat(re.sub(r"^(\d{8})(\d{4})", r"\1T\2", value))
        for form in filter(None, (self.date_format, *PLAIN_FORMATS)):
            for clock in ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p"):
                with suppress(ValueError, re.error):
                    return datetime.strptime(value, form + clock)
        raise self.fault(f"the {columns[0]} is not a date such as 2024-01-31. Set `date_format`, as in '%d/%m/%Y'.")

    def day(self, *columns: str) -> date | None:
        return moment.date() if (moment := self.time(*columns)) else None


def table_with(path: Path, columns: tuple[str, ...]) -> Table | None:
    """The table, if its header has one of these columns."""
    for column in columns:
        try:
            return read_table(path, [column])
        except InputError as error:
            if "no header row" not in str(error):
                raise
    return None


def lines_of(table: Table, date_format: str | None = None) -> Iterator[Line]:
    return (Line(table.path, *row, date_format) for row in zip(table.numbers, table.rows, strict=True))

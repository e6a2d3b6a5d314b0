"""Tables as researchers save them: CSV with commas or semicolons, TSV and xlsx."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from zipfile import BadZipFile

from pacs_models.errors import InputError

DELIMITERS = ",;\t|"
HEADER_WITHIN = 20  # rows; a title may stand above the header
LONGEST_CELL = 1_000_000
FORMULA = re.compile(r"'*\s*[=+\-@]|'*[\t\r]")
NUMBER = re.compile(r"[+-]?\d+(\.\d+)?([eE][+-]?\d+)?")

csv.field_size_limit(LONGEST_CELL)

Record = tuple[int, list[str]]


@dataclass(frozen=True)
class Table:
    path: Path
    columns: tuple[str, ...]  # in lower case, with underscores for spaces
    headers: tuple[str, ...]  # the same, as the file spells them
    rows: tuple[dict[str, str], ...]
    numbers: tuple[int, ...]  # of the rows, as a spreadsheet shows them


def read_table(path: Path, required: Sequence[str] = ("id",)) -> Table:
    """The header is the first row that names every required column. Empty rows are passed over."""
    try:
        readings = _sheets(path) if path.suffix.lower() in (".xlsx", ".xlsm") else _delimited(path, required)
        tables = [table for records in readings if (table := _table(path, records, required))]
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    if not tables:
        raise InputError(f"{path} has no header row with the columns: {', '.join(required)}.")
    if len(tables) > 1:
        raise InputError(f"{path} has {len(tables)} sheets that could be the table. Keep one.")
    return tables[0]


def write_table(path: Path, rows: Iterable[Mapping[str, object]], columns: Sequence[str] | None = None) -> None:
    """UTF-8 CSV, replaced whole. A cell that a spreadsheet would run as a formula gets a leading apostrophe."""
    rows = list(rows)
    columns = columns or list(dict.fromkeys(column for row in rows for column in row))
    lines = [[_guard(column) for column in columns], *([_guard(row.get(column)) for column in columns] for row in rows)]
    # Excel needs the byte order mark to read anything but ASCII; other readers are better off without it.
    encoding = "utf-8" if all(cell.isascii() for line in lines for cell in line) else "utf-8-sig"
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    with partial.open("w", encoding=encoding, newline="") as file:
        csv.writer(file).writerows(lines)
    partial.replace(path)


def _guard(value: object) -> str:
    text = "" if value is None else str(value)
    return f"'{text}" if FORMULA.match(text) and not NUMBER.fullmatch(text) else text


def _unguard(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and FORMULA.match(cell, 1) else cell


def _column(header: str) -> str:
    return "_".join(header.lower().split())


def _sheets(path: Path) -> list[Iterator[Record]]:
    import openpyxl

    try:
        book = openpyxl.load_workbook(path, data_only=True)
    except (BadZipFile, KeyError) as error:
        raise InputError(f"{path} is not an xlsx workbook.") from error
    return [
        enumerate([["" if cell is None else str(cell) for cell in row] for row in sheet.values], 1)
        for sheet in book.worksheets
    ]


def _delimited(path: Path, required: Sequence[str]) -> list[Iterator[Record]]:
    try:
        text = path.read_bytes().decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line}: this is not UTF-8. Save the table as 'CSV UTF-8' or xlsx.") from error

    def width(delimiter: str) -> int:
        """That of the widest line made of short cells, which is the header under the right delimiter."""
        lines = csv.reader((line[:10_000] for line in text.splitlines()[:HEADER_WITHIN]), delimiter=delimiter)
        return next((len(cells) for cells in lines if {"id", "text", *required} & set(map(_column, cells))), 0)

    first_line = text.partition("\n")[0]
    return [_records(path, text, max(DELIMITERS, key=lambda mark: (width(mark), first_line.count(mark))))]


def _records(path: Path, text: str, delimiter: str) -> Iterator[Record]:
    number = 0
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        for number, cells in enumerate(reader, 1):
            yield number, cells
    except csv.Error as error:
        raise InputError(f"{path}, row {number + 1}: a quote is misplaced or a cell too long ({error}).") from error


def _table(path: Path, records: Iterator[Record], required: Sequence[str]) -> Table | None:
    filled = (
        (number, [_unguard(cell.strip()) for cell in cells]) for number, cells in records if "".join(cells).strip()
    )
    for number, headers in filled:
        columns = [_column(header) for header in headers]
        if set(required) <= set(columns):
            break
        if number >= HEADER_WITHIN:
            return None
    else:
        return None
    if twice := [column for column in columns if column and columns.count(column) > 1]:
        raise InputError(f"{path}, row {number}: there are two columns named '{twice[0]}'.")
    named = [column for column in columns if column]
    width = columns.index(named[-1]) + 1
    rows = {}
    for number, cells in filled:
        if any(cells[width:]):
            raise InputError(f"{path}, row {number} has more cells than the header. Put quotes around its text.")
        if cells != headers:
            rows[number] = dict.fromkeys(named, "") | {c: cell for c, cell in zip(columns, cells, strict=False) if c}
    return Table(path, tuple(named), tuple(filter(None, headers)), tuple(rows.values()), tuple(rows))

"""Tables as researchers save them: CSV with commas or semicolons, TSV and xlsx."""

import csv
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from zipfile import BadZipFile

from pacs_models.errors import InputError

DELIMITERS = ",;\t|"
WORKBOOKS = (".xlsx", ".xlsm")
HEADER_WITHIN = 20  # rows; a title may stand above the header
LONGEST_CELL = 1_000_000
FORMULA = re.compile(r"'*\s*[=+\-@]|'*[\t\r]")
NUMBER = re.compile(r"[+-]?\d+(\.\d+)?([eE][+-]?\d+)?")
# A row's cells, joined by spaces: Markdown's fence and its line under the header, or a spreadsheet's sums.
NO_DATA = re.compile(r"(?:```|~~~)\w*|:?-{3,}[-: ]*|(?i:(?:grand |sub-?)?totals?|[合总小]计)[:：]?(?: [-\d .,%]*)?")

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
    """The header is the first row that names every required column. Empty rows and totals are passed over."""
    try:
        readings = _sheets(path) if path.suffix.lower() in WORKBOOKS else _delimited(path, required)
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


def require_csv_name(out: Path, source: Path) -> None:
    """Before any slow work on `source`."""
    if out.is_dir() or out.suffix.lower() in WORKBOOKS:
        raise InputError(f"--out must name a CSV file, not {out}.")
    if out.exists() and source.exists() and out.samefile(source):
        raise InputError("--out is the table itself. Name another file.")


def column_name(header: str) -> str:
    return "_".join(header.lower().split())


def _guard(value: object) -> str:
    text = "" if value is None else str(value)
    return f"'{text}" if FORMULA.match(text) and not NUMBER.fullmatch(text) else text


def _unguard(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and FORMULA.match(cell, 1) else cell


def _sheets(path: Path) -> Iterator[Iterator[Record]]:
    import openpyxl

    try:
        with closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as book:
            for sheet in book.worksheets:
                sheet.reset_dimensions()  # Some programs state a smaller size than they fill.
                yield enumerate((["" if cell is None else str(cell) for cell in row] for row in sheet.values), 1)
    except (BadZipFile, KeyError) as error:
        raise InputError(f"{path} is not an xlsx workbook.") from error


def _delimited(path: Path, required: Sequence[str]) -> Iterator[Iterator[Record]]:
    try:
        text = path.read_bytes().decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line}: this is not UTF-8. Save the table as 'CSV UTF-8' or xlsx.") from error
    top = [line[:10_000] for line in islice(_lines(text), HEADER_WITHIN)]

    def width(delimiter: str) -> int:
        """That of the widest line made of short cells, which is the header under the right delimiter."""
        lines = csv.reader(top, delimiter=delimiter)
        return next((len(cells) for cells in lines if {"id", "text", *required} & set(map(column_name, cells))), 0)

    yield _records(path, text, max(DELIMITERS, key=lambda mark: (width(mark), "".join(top[:1]).count(mark))))


def _lines(text: str) -> Iterator[str]:
    return (line[0] for line in re.finditer(r"[^\r\n]*(?:\r\n?|\n)|.+", text))


def _records(path: Path, text: str, delimiter: str) -> Iterator[Record]:
    number = 0
    reader = csv.reader(_lines(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        for number, cells in enumerate(reader, 1):
            yield number, cells
    except csv.Error as error:
        raise InputError(f"{path}, row {number + 1}: a quote is misplaced or a cell too long ({error}).") from error


def _table(path: Path, records: Iterator[Record], required: Sequence[str]) -> Table | None:
    filled = (
        (number, [_unguard(cell.strip()) for cell in cells])
        for number, cells in records
        if (line := " ".join(cells).strip()) and not NO_DATA.fullmatch(line)
    )
    for number, headers in filled:
        columns = [column_name(header) for header in headers]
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

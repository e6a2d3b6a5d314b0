import csv

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pacs_models.errors import InputError
from pacs_models.tables import read_table, write_table

ROWS = ({"id": "007", "text": "A mass, 3 cm; left.\nNo shift.", "idh": "1"}, {"id": "b", "text": "左额叶", "idh": ""})


@pytest.mark.parametrize("delimiter", [",", ";", "\t"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize("above", [[], [["Gliomas, 2024; all sites"], []]])
def test_delimited_tables_read_alike(tmp_path, delimiter, encoding, above):
    with (tmp_path / "t.csv").open("w", encoding=encoding, newline="") as file:
        lines = [*above, ["ID", " Text ", "IDH", ""], *(list(row.values()) for row in ROWS), ["", "", ""]]
        csv.writer(file, delimiter=delimiter).writerows(lines)
    table = read_table(tmp_path / "t.csv")
    assert table.rows == ROWS
    assert table.headers == ("ID", "Text", "IDH")
    assert table.numbers == (len(above) + 2, len(above) + 3)


@pytest.mark.parametrize(
    "content",
    [
        "```csv\nid,size\na,1\nTotal-7,2\n```\n",
        "| id | size |\n| --- | ---: |\n| a | 1 |\n| Total-7 | 2 |\n",
        "id;size\ra;1\rTotal-7;2\r;\rTotal;3,0",
        "id,size\na,1\nSubtotal:,1\nTotal-7,2\n合计,3\n",
    ],
)
def test_markdown_and_totals_are_no_rows(tmp_path, content):
    (tmp_path / "t.csv").write_text(content, newline="")
    assert read_table(tmp_path / "t.csv").rows == ({"id": "a", "size": "1"}, {"id": "Total-7", "size": "2"})


def test_workbook_is_read_from_the_sheet_that_holds_the_table(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes on the cohort"])
    sheet = book.create_sheet()
    for line in (["id", "text", "idh"], ["007", ROWS[0]["text"], 1], ["b", "左额叶", None]):
        sheet.append(line)
    book.save(tmp_path / "t.xlsx")
    assert read_table(tmp_path / "t.xlsx").rows == ROWS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "no header row"),
        (b"name,text\na,b\n", "no header row with the columns: id"),
        (b"id,text,TEXT\n", "two columns named 'text'"),
        (b"id,text\n1,a mass, left\n", "row 2 has more cells"),
        (b'id,text\n1,ok\n2,"never closed\n3,x\n', "row 3: a quote"),
        ("id,text\n1,左额叶\n".encode("gbk"), "line 2: this is not UTF-8"),
        (b"id,text\n1," + b"x" * 1_000_001, "row 2"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_ambiguous_table_names_the_row_and_the_cause(tmp_path, content, message):
    (tmp_path / "t.csv").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_table(tmp_path / "t.csv")


def test_formulas_are_written_as_text_and_numbers_as_numbers(tmp_path):
    write_table(tmp_path / "t.csv", [{"id": "=1+1", "a": " @SUM(A1)", "b": -0.5, "c": None, "d": "-2+3"}])
    assert (tmp_path / "t.csv").read_text().splitlines()[1] == "'=1+1,' @SUM(A1),-0.5,,'-2+3"


@given(st.text("'=+-@,;\"\n\t a1左").map(str.strip))
def test_what_is_written_reads_back(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "round-trip.csv"
    write_table(path, [{"id": "a", "text": text}])
    assert read_table(path).rows == ({"id": "a", "text": text},)

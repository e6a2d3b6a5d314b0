"""Removes identifiers from the texts of a table."""

from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()
_ROWS_AT_ONCE = 1000  # A sentence that several of them share goes to the model once.


@app.command()
def deidentify(
    table: Annotated[Path, typer.Argument(help="A CSV or xlsx table with a `text` column.")],
    out: Annotated[Path, typer.Option(help="The CSV file to write.")],
    known: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COLUMN",
            help="A column to look for in its row's text, beside those named as identifiers. Repeatable.",
        ),
    ] = None,
    model: Annotated[str, typer.Option(help="The named-entity model: a name on Hugging Face, or a folder.")] = "",
) -> None:
    """Write the same table with identifiers removed from `text`. The other columns are copied as they are."""
    from pacs_bridge.deidentify import DEFAULT_MODEL, Scrubber, row_identifiers
    from pacs_models.progress import with_progress
    from pacs_models.tables import column_name, read_table, require_csv_name, write_table

    require_csv_name(out, table)
    columns = [column_name(name) for name in known or ()]
    read = read_table(table, required=("text", *columns))
    scrubber = Scrubber(model or DEFAULT_MODEL)
    written, changed = [], 0
    starts = range(0, len(read.rows), _ROWS_AT_ONCE)
    for start in with_progress(starts, "Scrubbing", len(starts)):
        rows = read.rows[start : start + _ROWS_AT_ONCE]
        identifiers = [[*row_identifiers(row), *(row[name] for name in columns)] for row in rows]
        texts = scrubber.scrub_all([row["text"] for row in rows], identifiers)
        for row, text in zip(rows, texts, strict=True):
            changed += text != row["text"]
            written.append(dict(zip(read.headers, (row | {"text": text}).values(), strict=True)))
    write_table(out, written, read.headers)
    print(
        f"Wrote {out}: identifiers removed from {changed} of {len(written)} texts. Review a sample before sharing it."
    )
    if others := [header for header, name in zip(read.headers, read.columns, strict=True) if name != "text"]:
        print(f"Copied unchanged: {', '.join(others)}.")

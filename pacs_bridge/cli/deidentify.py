"""Removes identifiers from the texts of a table."""

from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()
_ROWS_AT_ONCE = 64


@app.command()
def deidentify(
    table: Annotated[Path, typer.Argument(help="A CSV or xlsx table with a `text` column.")],
    out: Annotated[Path, typer.Option(help="The CSV file to write.")],
    known: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="A column of names or numbers to look for in its row's text. Repeatable."),
    ] = None,
    model: Annotated[str, typer.Option(help="The named-entity model: a name on Hugging Face, or a folder.")] = "",
) -> None:
    """Write the same table with identifiers removed from `text`. The other columns are copied as they are."""
    from rich.console import Console
    from rich.progress import track

    from pacs_bridge.deidentify import DEFAULT_MODEL, Scrubber
    from pacs_models.errors import InputError
    from pacs_models.tables import read_table, write_table

    if out.is_dir() or out.suffix.lower() in (".xlsx", ".xlsm"):
        raise InputError(f"--out must name a CSV file, not {out}.")
    if out.exists() and table.exists() and out.samefile(table):
        raise InputError("--out would overwrite the table itself. Name another file.")
    columns = ["_".join(name.lower().split()) for name in known or ()]
    read = read_table(table, required=("text", *columns))
    scrubber = Scrubber(model or DEFAULT_MODEL)
    console = Console(stderr=True)
    written, changed = [], 0
    starts = range(0, len(read.rows), _ROWS_AT_ONCE)
    for start in track(starts, "Scrubbing", console=console, transient=True, disable=not console.is_terminal):
        rows = read.rows[start : start + _ROWS_AT_ONCE]
        texts = scrubber.scrub_all([row["text"] for row in rows], [[row[name] for name in columns] for row in rows])
        for row, text in zip(rows, texts, strict=True):
            changed += text != row["text"]
            written.append(dict(zip(read.headers, (row | {"text": text}).values(), strict=True)))
    write_table(out, written, read.headers)
    print(
        f"Wrote {out}: identifiers removed from {changed} of {len(written)} texts. Review a sample before sharing it."
    )
    if others := [header for header, name in zip(read.headers, read.columns, strict=True) if name != "text"]:
        print(f"Copied unchanged: {', '.join(others)}.")

"""What the bridge understands of a file or a folder."""

import json
from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()


@app.command()
def inspect(
    path: Annotated[Path, typer.Argument(help="An HL7 file, a report as plain text, or a folder of DICOM files.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON alone.")] = False,
    profile: Annotated[Path | None, typer.Option(help="A RIS profile to read HL7 with.")] = None,
    config: Annotated[
        Path | None, typer.Option("--config", "-c", help="Use this site's RIS profile and role rules.")
    ] = None,
    order: Annotated[str, typer.Option(help="The procedure that was ordered, which helps to tell a CTA.")] = "",
) -> None:
    """Show what the bridge understands of a message, a report or a study."""
    from pacs_bridge.cli import _inspection

    rows, faults = _inspection.inspect(path, profile, config, order)
    if rows or not faults:
        if as_json:
            print(json.dumps(rows, indent=2, default=str))
        else:
            _inspection.show(rows)
    if faults:
        from pacs_models.errors import InputError

        raise InputError(f"{path}: {faults[0]}" + f" ({len(faults) - 1} more cannot be read)" * (len(faults) > 1))

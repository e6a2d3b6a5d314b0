"""The whole loop on this machine."""

from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()


@app.command()
def demo(
    out: Annotated[Path, typer.Option(help="Where the demo keeps its models, PACS and pictures.")] = Path(
        "demo-output"
    ),
    leave: Annotated[bool, typer.Option("--exit", help="Stop once the results are back.")] = False,
) -> None:
    """Train demo models on phantoms, send two studies through the bridge, and show what comes back."""
    print("Loading…", flush=True)
    from pacs_bridge.demo.story import play

    play(out, stay=not leave)

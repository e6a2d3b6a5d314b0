"""Setting up a site and running it."""

from pathlib import Path
from typing import Annotated

import typer

from pacs_bridge.cli._options import DEFAULT_CONFIG, Config

app = typer.Typer()
STARTING_SETTINGS = Path(__file__).parents[1] / "settings" / "starting.yaml"


@app.command()
def init(folder: Annotated[Path, typer.Argument(metavar="DIR")]) -> None:
    """Write DIR/pacs-bridge.yaml, which serves as it is, with no model yet."""
    from pacs_models.errors import InputError

    config = folder / DEFAULT_CONFIG
    if config.exists():
        raise InputError(f"{config} is already there, and was left as it is.")
    folder.mkdir(parents=True, exist_ok=True)
    config.write_bytes(STARTING_SETTINGS.read_bytes())
    print(f"Wrote {config}. Next: pacs-bridge check --config {config}")


@app.command()
def check(config: Config = DEFAULT_CONFIG) -> None:
    """Check the settings, the ports, the models and the connection to each peer."""
    from pacs_bridge.checks import checks
    from pacs_bridge.process import start_logging
    from pacs_bridge.site import Site
    from pacs_models.errors import InputError

    start_logging()
    failed = []
    for done in checks(Site.open(config)):
        print(f"{'ok  ' if done.passed else 'FAIL'}  {done.subject}: {done.detail}", flush=True)
        failed += [] if done.passed else [done.subject]
    if failed:
        raise InputError(f"These checks failed: {', '.join(failed)}.")


@app.command()
def serve(config: Config = DEFAULT_CONFIG) -> None:
    """Listen for DICOM and HL7, analyse, and deliver, until SIGTERM or Ctrl-C."""
    from pacs_bridge import service

    service.serve(config)


@app.command()
def worker(config: Config = DEFAULT_CONFIG) -> None:
    """Analyse and deliver, without listening: more hands for a site that is served elsewhere."""
    from pacs_bridge import service

    service.serve(config, listen=False)

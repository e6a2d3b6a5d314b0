"""The command line. Each module here has an `app` of commands, and imports what is slow only inside them."""

import atexit
import gc
import os
import pkgutil
import sys
from importlib import import_module

import typer


def build() -> typer.Typer:
    app = typer.Typer(
        help="Classifiers for brain MRI, CT angiography and their reports, between a PACS and a RIS.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
    )
    for module in pkgutil.iter_modules(__path__):
        if not module.name.startswith("_"):
            app.add_typer(import_module(f"{__name__}.{module.name}").app)
    return app


def main() -> None:
    os.umask(0o077)  # Whatever a command writes may hold patient data.
    atexit.register(gc.freeze)  # or Python searches all that was imported for garbage, only to exit
    try:
        build()(prog_name="pacs-bridge")
    except Exception as error:
        if os.environ.get("PACS_BRIDGE_TRACEBACK"):
            raise
        ours = type(error).__module__.startswith("pacs_")
        text = " ".join(str(error).split())
        sys.exit(f"Error: {text}" if ours or isinstance(error, OSError) else f"Error: {type(error).__name__}: {text}")

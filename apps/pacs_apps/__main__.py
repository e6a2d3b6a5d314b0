"""The MAP: HOLOSCAN_INPUT_PATH in, HOLOSCAN_OUTPUT_PATH out, models from HOLOSCAN_MODEL_PATH."""

import argparse
import os
import sys
from pathlib import Path

from pydantic import ValidationError

from pacs_apps.request import REQUEST, Outcome, Request
from pacs_models.card import CARD
from pacs_models.errors import InputError
from pacs_models.schema import explain


def read_request(folder: Path) -> Request:
    """Paths in the file are taken from its own folder."""
    path = folder / REQUEST
    try:
        request = Request.model_validate_json(path.read_text("utf-8-sig")) if path.is_file() else Request()
    except ValidationError as error:
        raise explain(error, path) from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8.") from error
    results = tuple(
        result.model_copy(update={"predecessor": result.predecessor and folder / result.predecessor})
        for result in request.results
    )
    return request.model_copy(update={"results": results, "cache": request.cache and folder / request.cache})


def run_package(source: Path, output: Path, model_path: Path) -> Outcome:
    if not source.is_dir():
        raise InputError(f"The input {source} is not a folder.")
    request = read_request(source)
    folders = [] if request.withdraw else sorted(card.parent for card in model_path.glob(f"**/{CARD}"))
    if not (folders or request.withdraw or request.concepts):
        raise InputError(f"There is no model folder at or under {model_path}.")

    from pacs_apps.run import run
    from pacs_models.model import load_model

    report_alone = request.report is not None and [path.name for path in source.iterdir()] == [REQUEST]
    return run(None if report_alone else source, output, [load_model(folder) for folder in folders], request)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m pacs_apps", description=__doc__)
    for name, default in (("input", "input"), ("output", "output"), ("model", "models")):
        variable = f"HOLOSCAN_{name.upper()}_PATH"
        parser.add_argument(f"-{name[0]}", f"--{name}", type=Path, default=os.environ.get(variable, default))
    paths = parser.parse_args()
    os.umask(0o077)
    try:
        outcome = run_package(paths.input, paths.output, paths.model)
    except (InputError, OSError) as error:
        sys.exit(f"Error: {error}")
    print(f"Findings: {len(outcome.findings)}. Results written to {paths.output}: {len(outcome.results)}.")


if __name__ == "__main__":
    main()

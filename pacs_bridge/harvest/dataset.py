"""The dataset's folder, which is a picture of the ledger.

Volumes are on disk before the table names them, and go after it has stopped. So the table is whole at every moment.
"""

import json
import os
import shutil
from dataclasses import replace
from html import escape
from pathlib import Path
from typing import Literal

from pydantic import ValidationError
from sqlalchemy import delete, exists, select, update

from pacs_bridge.archive import make_folder, sync
from pacs_bridge.harvest.ledger import Fate
from pacs_bridge.harvest.pseudonyms import Key
from pacs_bridge.harvest.tally import Tally
from pacs_bridge.records.database import marks
from pacs_bridge.records.tables import Harvested, Mark, new_uid
from pacs_bridge.settings.harvest import HarvestSettings
from pacs_bridge.site import Site
from pacs_models.dataset import MANIFEST, Manifest
from pacs_models.errors import InputError
from pacs_models.imaging.grid import PREPROCESSING_VERSION, Grid, Preprocessed
from pacs_models.roles import ROLES
from pacs_models.tables import write_table

TABLE, VOLUMES, REVIEW, SUMMARY = "dataset.csv", "volumes", "review.html", "summary.json"
COLUMNS = ("id", "patient", "date", "age", "sex", "modality", "synthetic", "text")
LEDGER, PLACE = "harvest-ledger", "harvest-dataset"  # marks, whose names are the value
FILE_TIME = 946684800  # 2000-01-01. The real time would give away the date of a study that was harvested promptly.
REVIEW_SAMPLE = 100
REVIEW_PAGE = """<!doctype html><meta charset="utf-8"><title>Texts to review</title>
<style>body{{font:16px sans-serif;max-width:50em;margin:auto}}pre{{white-space:pre-wrap;font:inherit}}</style>
<h1>{shown} of the dataset's {total} texts</h1>
<p>Look for names, dates, places and numbers that were missed. To take a pair out for good, delete its folder under
<code>volumes</code> and harvest again.</p>
{texts}
"""


class HarvestManifest(Manifest):
    format: Literal[1] = 1
    spacing: float
    ledger: str
    key_check: str


def grid_of(settings: HarvestSettings) -> Grid:
    x, y, z = (round(length / settings.spacing) for length in Grid().shape)
    return Grid((x, y, z), settings.spacing)


def open_dataset(site: Site, settings: HarvestSettings) -> Key:
    """Makes the folder and the key, or checks that folder, key and ledger still belong together."""
    folder, key_file = settings.dataset, settings.key_file or site.settings.data_dir / "harvest.key"
    if any(each.resolve().is_relative_to(folder.resolve()) for each in (key_file, site.settings.data_dir)):
        raise InputError(f"The key and `data_dir` must lie outside the dataset, {folder}.")
    if not (folder / MANIFEST).exists():
        _create(site, settings, key_file)
    manifest, key = _own_manifest(site, folder), Key.read(key_file)
    if manifest.key_check != key.check:
        raise InputError(f"{key_file} is not the key that {folder} was made with. Restore that key.")
    if (manifest.preprocessing_version, manifest.spacing) != (PREPROCESSING_VERSION, settings.spacing):
        raise InputError(
            f"{folder} holds volumes of {manifest.spacing:g} mm by preprocessing version "
            f"{manifest.preprocessing_version}, and cannot take others. Delete it and run `harvest --start-over`."
        )
    if not (folder / VOLUMES).is_dir():
        raise InputError(f"{folder / VOLUMES} is missing. Put it back, or delete the rest and `harvest --start-over`.")
    folder.chmod(0o700)
    _remember(site, PLACE, str(folder))
    return key


def find_dataset(site: Site) -> Path | None:
    """Where the dataset is, though the harvest be no longer configured. None if there has never been one."""
    with site.records.read() as session:
        places = [Path(name) for name in marks(session, PLACE)]
    if not places:
        return None
    folder = site.settings.harvest.dataset if site.settings.harvest else places[0]
    folder = folder if (folder / MANIFEST).exists() else places[0]
    _own_manifest(site, folder)
    return folder


def start_over(site: Site, settings: HarvestSettings) -> None:
    """Every pair is to be fetched again. The reports in the ledger stay: their messages may be gone."""
    with site.records.read() as session:
        places = [settings.dataset, *map(Path, marks(session, PLACE))]
    if standing := next((each for each in places if (each / MANIFEST).exists()), None):
        raise InputError(f"The dataset is still in {standing}. To start over, delete it first.")
    with site.records.write() as session:
        session.execute(update(Harvested).values(pseudonym="", name="", taken_at=None))
        again = {"fate": Fate.WANTED, "text": "", "report_digest": ""}
        session.execute(update(Harvested).where(Harvested.fate == Fate.PAIR).values(again))


def add_volumes(folder: Path, name: str, head: Preprocessed) -> None:
    from pacs_models.imaging.files import write_preprocessed

    place = folder / VOLUMES / name
    shutil.rmtree(place, ignore_errors=True)
    make_folder(place)
    write_preprocessed(place, replace(head, to_native={}))  # The pose in the scanner would tie it to its source.
    for path in (*place.iterdir(), place):
        os.utime(path, (FILE_TIME, FILE_TIME))
        sync(path)


def publish(site: Site, folder: Path) -> tuple[int, int]:
    """Gives the number of pairs, and of those with a label. A pair whose text awaits scrubbing is not shown."""
    shown = select(Harvested.name, Harvested.pseudonym, Harvested.text, Harvested.cells, Harvested.labels)
    with site.records.read() as session:
        pairs = session.execute(shown.where(Harvested.fate == Fate.PAIR).order_by(Harvested.name)).all()
    rows = [
        {"id": name, "patient": patient, "text": text} | cells | labels
        for name, patient, text, cells, labels in pairs
        if text
    ]
    present = {column for row in rows for column in row}
    roles = [role for role in ROLES if role in present]
    write_table(folder / TABLE, rows, [*COLUMNS, *roles, *sorted(present - {*COLUMNS, *roles})])
    sync(folder / TABLE)
    # Pseudonyms are in no meaningful order, so the first are a random sample.
    texts = [f"<h2>{row['id']}</h2><pre>{escape(row['text'])}</pre>" for row in rows[:REVIEW_SAMPLE]]
    _write(folder / REVIEW, REVIEW_PAGE.format(shown=len(texts), total=len(rows), texts="\n".join(texts)))
    names = {pair.name for pair in pairs}
    if strays := [path for path in (folder / VOLUMES).glob("*") if path.is_dir() and path.name not in names]:
        # A cache does not say whose volumes it holds, so all of it goes.
        for path in (*folder.glob("*-preprocessed"), *strays):
            shutil.rmtree(path)
    return len(rows), sum(any(pair.labels.values()) for pair in pairs if pair.text)


def write_summary(folder: Path, tally: Tally) -> None:
    counts = tally.model_dump(exclude={"started_at", "updated_at", "reached", "reason"})
    _write(folder / SUMMARY, json.dumps(counts, indent=2) + "\n")


def _create(site: Site, settings: HarvestSettings, key_file: Path) -> None:
    folder = settings.dataset
    with site.records.read() as session:
        if session.scalar(select(exists().where(Harvested.fate == Fate.PAIR))):
            raise InputError(
                f"The dataset is not in {folder}. Put it back, or run `harvest --start-over` to fetch it all again."
            )
    if any(path != folder / VOLUMES for path in folder.rglob("[!.]*")):
        raise InputError(f"{folder} holds files that no harvest wrote. Give `dataset` a folder of its own.")
    key, ledger = Key.read_or_make(key_file), new_uid()
    make_folder(folder / VOLUMES)
    _remember(site, LEDGER, ledger)
    manifest = HarvestManifest(
        preprocessing_version=PREPROCESSING_VERSION, spacing=settings.spacing, ledger=ledger, key_check=key.check
    )
    _write(folder / MANIFEST, manifest.model_dump_json(indent=2) + "\n")


def _own_manifest(site: Site, folder: Path) -> HarvestManifest:
    """Publishing another ledger's dataset would empty it."""
    try:
        manifest = HarvestManifest.model_validate_json((folder / MANIFEST).read_bytes())
    except OSError as error:
        raise InputError(f"The dataset in {folder} cannot be read: {error.strerror}.") from error
    except ValidationError as error:
        raise InputError(f"{folder} holds a dataset that no harvest wrote. Give `dataset` its own folder.") from error
    with site.records.read() as session:
        if manifest.ledger not in marks(session, LEDGER):
            raise InputError(f"{folder} was harvested with other records than this site's, so it is left as it is.")
    return manifest


def _remember(site: Site, kind: str, name: str) -> None:
    with site.records.write() as session:
        session.execute(delete(Mark).where(Mark.kind == kind))
        session.add(Mark(kind=kind, name=name, value=0))


def _write(path: Path, text: str) -> None:
    partial = path.with_name(f".{path.name}.partial")
    partial.write_text(text, encoding="utf-8")
    sync(partial)
    partial.replace(path)
    sync(path.parent)

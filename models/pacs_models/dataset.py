"""The one dataset reader. A row holds paths; its volumes are read when a sample is asked for."""

import hashlib
import json
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from pydantic import ConfigDict, ValidationError

from pacs_models.card import ModelCard
from pacs_models.errors import InputError, UnfitInput
from pacs_models.imaging.grid import PREPROCESSING_VERSION
from pacs_models.roles import ROLES, Role
from pacs_models.sample import Sample
from pacs_models.schema import Schema, explain
from pacs_models.tables import read_table
from pacs_models.tasks import Task

if TYPE_CHECKING:
    import SimpleITK as sitk

MANIFEST = "dataset.json"
UNKNOWN = {"", "na", "n/a", "#n/a", "nan", "null", "unknown", "?", "-", "–", "—", "未知"}
YES_NO = dict.fromkeys(("true", "yes", "y", "positive", "是"), 1) | dict.fromkeys(
    ("false", "no", "n", "negative", "否"), 0
)

StudyVolumes = Callable[[Path, Sequence[Role]], "dict[Role, sitk.Image | UnfitInput]"]


class Manifest(Schema):
    """`dataset.json`. A preprocessing version says that the volumes are already on the standard grid."""

    model_config = ConfigDict(extra="ignore")

    format: Literal[1]
    preprocessing_version: int | None = None


@dataclass(frozen=True)
class Row:
    number: int  # as a spreadsheet shows it; messages name rows by this, never by ID
    id: str
    patient: str  # the ID, where the table names no patient
    text: str | None = None
    age: float | None = None
    volumes: dict[Role, Path] = field(default_factory=dict)
    study: Path | None = None
    mask: Path | None = None
    on_grid: bool = False
    unfit: str = ""  # why its images could not be brought onto the grid
    left_out: dict[Role, str] = field(default_factory=dict)  # its unfit contrasts, and why
    synthetic: bool = False
    cells: dict[str, str] = field(default_factory=dict)  # every column, as written


@dataclass(frozen=True)
class Dataset:
    path: Path
    columns: tuple[str, ...]
    rows: tuple[Row, ...]
    cache: Path
    study_volumes: StudyVolumes | None = None

    def subset(self, rows: Iterable[Row]) -> "Dataset":
        return replace(self, rows=tuple(rows))

    def require_column(self, any_of: Iterable[str], use: str) -> None:
        if set(self.columns).isdisjoint(any_of := list(any_of)):
            raise InputError(f"{self.path} has no column {' or '.join(any_of)} {use}.")

    def require_input_of(self, card: ModelCard) -> None:
        """That the model is a classifier, and that a column holds what it reads."""
        if not card.heads:
            raise InputError(f"The model answers no task: it is a {card.name} model.")
        self.require_column((*card.roles, "study") if card.source == "images" else ["text"], "for this model to read")

    def labels(self, task: Task) -> list[int | None]:
        """One for each row: 1 for the task's positive class, None for unknown."""
        if task.name not in self.columns:
            raise InputError(f"{self.path} has no column '{task.name}' to hold the labels of that task.")
        names = YES_NO | {
            _spelling(name): value
            for value, outcome in enumerate((task.negative, task.positive))
            for name in (outcome.label, outcome.text, *outcome.synonyms)
        }
        hint = f"1 or {task.positive.label}, 0 or {task.negative.label}"
        return [_binary(self.path, row.number, row.cells, task.name, names, hint) for row in self.rows]

    def on_grid(self, roles: Sequence[Role]) -> "Dataset":
        """The same rows, with native images preprocessed into the cache, once. A row that fails says why."""
        from pacs_models.dataset_cache import onto_grid

        return self.subset(onto_grid(row, roles, self.cache, self.study_volumes) for row in self.rows)

    def sample(self, row: Row, roles: Sequence[Role] = ()) -> Sample:
        """The row with those of the roles that it has. Raises UnfitInput if its images fail preprocessing."""
        if not roles:
            return Sample(text=row.text, age=row.age)
        from pacs_models.dataset_cache import onto_grid, read_mask
        from pacs_models.imaging.files import read_preprocessed

        row = onto_grid(row, roles, self.cache, self.study_volumes)
        if row.unfit:
            raise UnfitInput(row.unfit)
        paths = {role: row.volumes[role] for role in roles if role in row.volumes}
        if not paths:
            return Sample(text=row.text, age=row.age, left_out=row.left_out)
        images = read_preprocessed(paths)
        return Sample(row.text, images, row.age, read_mask(row.mask, images.grid) if row.mask else None, row.left_out)

    def fingerprint(self) -> str:
        """Changes with any cell, and with the size of any volume."""
        digest = hashlib.sha256()
        for row in self.rows:
            sizes = [path.stat().st_size for path in row.volumes.values() if path.exists()]
            digest.update(json.dumps([row.id, row.patient, row.text, row.cells, sizes], sort_keys=True).encode())
        return digest.hexdigest()[:16]


def read_dataset(path: Path, *, study_volumes: StudyVolumes | None = None, cache: Path | None = None) -> Dataset:
    """Paths in the table are relative to it. `study_volumes` turns a `study` folder into native volumes."""
    if path.is_dir():
        path = path / "dataset.csv"
    table = read_table(path)
    on_grid = _is_on_grid(path.parent / MANIFEST)
    rows: dict[str, Row] = {}
    for number, cells in zip(table.numbers, table.rows, strict=True):
        row = _row(path, number, cells, on_grid)
        if row.id in rows:
            raise InputError(f"{path}: rows {rows[row.id].number} and {number} have the same id.")
        rows[row.id] = row
    if not rows:
        raise InputError(f"{path} has no rows.")
    cache = cache or path.with_name(f"{path.stem}-preprocessed")
    return Dataset(path, table.columns, tuple(rows.values()), cache, study_volumes)


def _is_on_grid(manifest: Path) -> bool:
    if not manifest.is_file():
        return False
    try:
        version = Manifest.model_validate_json(manifest.read_bytes()).preprocessing_version
    except ValidationError as error:
        raise explain(error, manifest) from error
    if version not in (None, PREPROCESSING_VERSION):
        raise InputError(
            f"{manifest}: the volumes were made by preprocessing version {version}, "
            f"and this is version {PREPROCESSING_VERSION}. Preprocess or harvest them again."
        )
    return version is not None


def _row(path: Path, number: int, cells: dict[str, str], on_grid: bool) -> Row:
    def given(column: str) -> str:
        return "" if (cell := cells.get(column, "")).casefold() in UNKNOWN else cell

    def file(column: str) -> Path | None:
        return path.parent / Path(given(column).replace("\\", "/")).expanduser() if given(column) else None

    if not cells["id"]:
        raise InputError(f"{path}, row {number} has no id.")
    age = re.fullmatch(r"[>≥]?\s*(\d{1,3}(?:[.,]\d+)?)\s*(?:\+|y|years?|岁)?", given("age"), re.IGNORECASE)
    if given("age") and not age:
        raise InputError(f"{path}, row {number}: the age is not a number of years.")
    volumes = {role: volume for role in ROLES if role in cells and (volume := file(role))}
    return Row(
        number=number,
        id=cells["id"],
        patient=(given("patient") or cells["id"]).casefold(),
        text=given("text") or None,
        age=float(age[1].replace(",", ".")) if age else None,
        volumes=volumes,
        study=file("study"),
        mask=file("mask"),
        on_grid=on_grid and bool(volumes),
        synthetic=bool(_binary(path, number, cells, "synthetic", YES_NO, "1 or 0")),
        cells=cells,
    )


def _spelling(name: str) -> str:
    return re.sub(r"[\s_-]+", "", name.casefold())


def _binary(
    path: Path, number: int, cells: dict[str, str], column: str, names: dict[str, int], hint: str
) -> int | None:
    if not (cell := cells.get(column)):
        return None
    if digit := re.fullmatch(r"([01])(?:[.,]0+)?", cell):
        return int(digit[1])
    value = names.get(_spelling(cell))
    if value is None and cell.casefold() not in UNKNOWN:
        raise InputError(f"{path}, row {number}: '{cell[:20]}' in column {column} is not {hint}, or blank for unknown.")
    return value

"""A dataset's native images, preprocessed once and kept."""

import hashlib
import json
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from numpy.typing import NDArray

from pacs_models.dataset import Row, StudyVolumes
from pacs_models.errors import InputError, UnfitInput
from pacs_models.imaging.files import read_image, read_labels, read_native, write_on_grid, write_preprocessed
from pacs_models.imaging.geometry import labels_to_grid
from pacs_models.imaging.grid import PREPROCESSING_VERSION, Grid
from pacs_models.roles import ROLES, Role

MASK = "tumour_mask.nii.gz"
UNFIT = "unfit.txt"


def onto_grid(row: Row, roles: Sequence[Role], cache: Path, study_volumes: StudyVolumes | None) -> Row:
    # All contrasts of one modality are preprocessed together, so that every recipe shares one entry.
    family = [role for role in ROLES if (role == "cta") == ("cta" in roles)]
    volumes = {role: path for role, path in row.volumes.items() if role in family}
    sources = list(volumes.values()) or ([row.study] if row.study else [])
    if row.unfit or not sources:
        return row
    sources += [row.mask] if row.mask else []
    if missing := [path for path in sources if not path.exists()]:
        raise InputError(f"Row {row.number} names {missing[0]}, which does not exist.")
    if row.on_grid:
        return row
    entry = cache / _key(sources, list(volumes) or family)
    if not entry.is_dir():
        cache.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cache, prefix=".partial-") as scratch:
            folder = Path(scratch) / "entry"
            folder.mkdir()
            try:
                _preprocess(_native(row, volumes, family, study_volumes), row.mask, folder)
            except UnfitInput as error:
                (folder / UNFIT).write_text(str(error), encoding="utf-8")
            with suppress(OSError):  # Another process got there first.
                folder.rename(entry)
    if (entry / UNFIT).exists():
        return replace(row, volumes={}, unfit=(entry / UNFIT).read_text(encoding="utf-8"))
    made = {role: path for role in family if (path := entry / f"{role}.nii.gz").exists()}
    causes = {role: entry / f"{role}-{UNFIT}" for role in family}
    left_out = {role: path.read_text(encoding="utf-8") for role, path in causes.items() if path.exists()}
    return replace(row, volumes=made, mask=entry / MASK if row.mask else None, on_grid=True, left_out=left_out)


def read_mask(path: Path, grid: Grid) -> NDArray[np.bool_]:
    """Every label above zero is tumour."""
    labels = read_labels(path)
    if labels.shape != grid.shape:
        raise InputError(f"{path} is not on the same grid as its volumes.")
    return labels > 0


def _key(sources: list[Path], roles: Sequence[Role]) -> str:
    files = [file for source in sources for file in (source, *sorted(source.rglob("*")))]
    stamps = [(str(file.resolve()), file.stat().st_size, file.stat().st_mtime_ns) for file in files]
    return hashlib.sha256(json.dumps([PREPROCESSING_VERSION, roles, stamps]).encode()).hexdigest()[:24]


def _native(
    row: Row, volumes: dict[Role, Path], roles: Sequence[Role], study_volumes: StudyVolumes | None
) -> Mapping[Role, sitk.Image | UnfitInput]:
    if volumes or row.study is None:
        return read_native(volumes)
    if study_volumes is None:
        raise InputError(f"Row {row.number} names a DICOM study, but the dataset was read with no `study_volumes`.")
    if not (found := study_volumes(row.study, roles)):
        raise UnfitInput(f"The study has no usable series of these: {', '.join(roles)}.")
    return found


def _preprocess(volumes: Mapping[Role, sitk.Image | UnfitInput], mask: Path | None, folder: Path) -> None:
    from pacs_models.imaging.preprocess import preprocess_sound

    head, left_out = preprocess_sound(volumes)
    if mask and left_out:  # It may have been drawn on one of those.
        raise UnfitInput(" ".join(left_out.values()))
    write_preprocessed(folder, head)
    for role, cause in left_out.items():
        (folder / f"{role}-{UNFIT}").write_text(cause, encoding="utf-8")
    if mask:
        labels = read_image(mask) > 0
        # A mask is drawn on one of the volumes, and moves as that one does.
        drawn_on = next((role for role in volumes if labels.IsSameImageGeometryAs(volumes[role])), next(iter(volumes)))
        write_on_grid(folder / MASK, labels_to_grid(labels, head, drawn_on), head.grid)

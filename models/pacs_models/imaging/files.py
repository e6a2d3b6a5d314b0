"""Volumes on disk: native ones to preprocess, and preprocessed ones with their scores."""

import json
import os
import zlib
from pathlib import Path
from typing import Any, Literal

import nibabel as nib
import numpy as np
import SimpleITK as sitk
from isal import igzip_threaded
from nibabel.filebasedimages import ImageFileError
from nibabel.spatialimages import HeaderDataError
from numpy.typing import NDArray
from pydantic import ValidationError

from pacs_models.errors import InputError
from pacs_models.imaging.geometry import Matrix, affine_of, pose_of, to_image, to_transform
from pacs_models.imaging.grid import PREPROCESSING_VERSION, Grid, Preprocessed
from pacs_models.roles import Role
from pacs_models.schema import Schema, explain

BRAIN_MASK = "brain_mask.nii.gz"
QUALITY = "qc.json"
QUALITY_PICTURE = "qc.png"
MAX_VOXELS = 2**30  # 4,096 slices of 512²
_MILLIMETRES = {"meter": 1000.0, "micron": 0.001}
_Row = tuple[float, float, float, float]


class Quality(Schema):
    """qc.json"""

    format: Literal[1] = 1
    preprocessing_version: int = PREPROCESSING_VERSION
    passed: bool
    reason: str = ""
    scores: dict[str, float] = {}  # noqa: RUF012
    to_native: dict[Role, tuple[_Row, _Row, _Row, _Row]] = {}  # noqa: RUF012


def read_native(paths: dict[Role, Path]) -> dict[Role, sitk.Image]:
    """NIfTI files as the scanner placed them."""
    return {role: read_image(path) for role, path in paths.items()}


def read_image(path: Path) -> sitk.Image:
    return to_image(*_read(path))


def read_preprocessed(paths: dict[Role, Path]) -> Preprocessed:
    """Volumes that are already stripped and registered, with cubic voxels and their axes in any order."""
    if not paths:
        raise InputError("No volume was given.")
    read = {role: _read_aligned(path) for role, path in paths.items()}
    first, (voxels, affine) = next(iter(read.items()))
    for role, (other, other_affine) in read.items():
        if other.shape != voxels.shape or not np.allclose(other_affine, affine, atol=0.01):
            raise InputError(f"{paths[role]} and {paths[first]} are not on the same grid: preprocess them first.")
    volumes = {role: array for role, (array, _) in read.items()}
    grid = Grid((voxels.shape[0], voxels.shape[1], voxels.shape[2]), round(float(affine[0, 0]), 4))
    folder = Path(paths[first]).parent
    ours = (folder / QUALITY).is_file() and all(Path(path) == folder / f"{role}.nii.gz" for role, path in paths.items())
    if not ours:
        return Preprocessed(volumes, np.logical_or.reduce([array != 0 for array in volumes.values()]), grid)
    quality, mask = _read_quality(folder / QUALITY), read_labels(folder / BRAIN_MASK) > 0
    if mask.shape != grid.shape:
        raise InputError(f"{folder / BRAIN_MASK} and {paths[first]} are not on the same grid.")
    to_native = {role: to_transform(np.array(pose)) for role, pose in quality.to_native.items() if role in paths}
    return Preprocessed(volumes, mask, grid, quality.scores, to_native)


def read_labels(path: Path) -> NDArray[np.uint8]:
    """A mask or label map that lies on the grid of preprocessed volumes, in their axis order."""
    return np.rint(_read_aligned(path)[0]).clip(0, 255).astype(np.uint8)


def write_preprocessed(folder: Path, head: Preprocessed) -> None:
    """Writes <role>.nii.gz, brain_mask.nii.gz and, last, qc.json."""
    folder.mkdir(parents=True, exist_ok=True)
    for role, voxels in head.volumes.items():
        write_on_grid(folder / f"{role}.nii.gz", voxels, head.grid)
    write_on_grid(folder / BRAIN_MASK, head.brain_mask, head.grid)
    write_scores(folder, head)


def write_scores(folder: Path, head: Preprocessed) -> None:
    """Writes qc.json alone."""
    poses = {role: pose_of(transform).tolist() for role, transform in head.to_native.items()}
    _write_quality(folder, passed=True, scores=head.scores, to_native=poses)


def write_refusal(folder: Path, refusal: Exception) -> None:
    """Writes qc.json alone, with the reason and such scores as the gate had reached."""
    folder.mkdir(parents=True, exist_ok=True)
    _write_quality(folder, passed=False, reason=str(refusal), scores=getattr(refusal, "scores", {}))


def write_on_grid(path: Path, voxels: NDArray[Any], grid: Grid) -> None:
    _write(path, voxels.astype(np.uint8) if voxels.dtype == bool else voxels, grid.affine, "mni")


def write_image(path: Path, image: sitk.Image) -> None:
    """A native volume, as the scanner placed it."""
    _write(path, sitk.GetArrayViewFromImage(image).T, affine_of(image), "scanner")


def _write(path: Path, voxels: NDArray[Any], affine: Matrix, space: str) -> None:
    """nibabel's own gzip would take longer than all else that a command does."""
    header = nib.Nifti1Image(voxels, affine).header
    header.set_qform(affine, space)
    header.set_sform(affine, space)
    header.set_xyzt_units("mm")
    header.set_slope_inter(1, 0)
    threads = min(len(os.sched_getaffinity(0)), 4)
    with igzip_threaded.open(path, "wb", compresslevel=2, threads=threads) as file:  # type: ignore[no-untyped-call]
        header.write_to(file)
        for plane in voxels.T:
            file.write(plane.tobytes())


def _write_quality(folder: Path, **content: Any) -> None:
    (folder / QUALITY).write_text(Quality(**content).model_dump_json(indent=2) + "\n", encoding="utf-8")


def _read_quality(path: Path) -> Quality:
    try:
        quality = Quality.model_validate(json.loads(path.read_bytes()))
    except ValidationError as error:
        raise explain(error, path) from error
    except ValueError as error:
        raise InputError(f"{path} is not JSON: {error}") from error
    if not quality.passed:
        raise InputError(f"{path} says that the study beside it was refused: {quality.reason}")
    if quality.preprocessing_version != PREPROCESSING_VERSION:
        raise InputError(
            f"{path.parent} was preprocessed by version {quality.preprocessing_version}, "
            f"and this is version {PREPROCESSING_VERSION}: preprocess it again."
        )
    return quality


def _read_aligned(path: Path) -> tuple[NDArray[np.float32], Matrix]:
    voxels, affine = _read(path)
    order = nib.orientations.io_orientation(affine)
    affine = affine @ nib.orientations.inv_ornt_aff(order, voxels.shape)
    if not np.allclose(affine[:3, :3], affine[0, 0] * np.eye(3), atol=0.01 * affine[0, 0]):
        raise InputError(f"{path} is oblique or its voxels are not cubes, so it is not preprocessed.")
    return np.ascontiguousarray(nib.orientations.apply_orientation(voxels, order), np.float32), affine


def _read(path: Path) -> tuple[NDArray[Any], Matrix]:
    try:
        image = nib.load(path)
        if not isinstance(image, nib.Nifti1Pair):
            raise InputError(f"{path} is not a NIfTI file.")
        _check_header(path, image)
        voxels = np.asarray(image.dataobj).reshape(image.shape[:3])
    except (OSError, EOFError, ValueError, zlib.error, ImageFileError, HeaderDataError) as error:
        raise InputError(f"{path} cannot be read as NIfTI: {str(error).splitlines()[0]}") from error
    if voxels.dtype != np.int16:
        voxels = np.nan_to_num(voxels.astype(np.float32), copy=False, posinf=0, neginf=0)
    scale = _MILLIMETRES.get(image.header.get_xyzt_units()[0], 1.0)
    return voxels, np.diag([scale, scale, scale, 1.0]) @ image.affine


def _check_header(path: Path, image: nib.Nifti1Pair) -> None:
    shape, header = image.shape, image.header
    if len(shape) < 3 or any(length != 1 for length in shape[3:]) or header.get_data_dtype().kind not in "iuf":
        raise InputError(f"{path} is not one grey-scale volume: it holds {shape} of {header.get_data_dtype()}.")
    if np.prod(shape, dtype=float) > MAX_VOXELS:
        raise InputError(f"{path} has more than {MAX_VOXELS:,} voxels.")
    (sform, has_sform), (qform, has_qform) = header.get_sform(coded=True), header.get_qform(coded=True)
    if not (has_sform or has_qform) or not abs(np.linalg.det(image.affine)) > 0:
        raise InputError(f"{path} has no usable qform or sform, so its left and right are unknown.")
    if has_sform and has_qform and np.linalg.det(sform) * np.linalg.det(qform) < 0:
        raise InputError(f"The qform and sform of {path} disagree on left and right.")

"""Volumes on disk: native ones to preprocess, and preprocessed ones with their scores."""

import json
import zlib
from pathlib import Path
from typing import Any

import nibabel as nib
import numpy as np
import SimpleITK as sitk
from nibabel.filebasedimages import ImageFileError
from nibabel.spatialimages import HeaderDataError
from numpy.typing import NDArray

from pacs_models.errors import InputError
from pacs_models.imaging.geometry import Matrix, pose_of, to_image, to_transform
from pacs_models.imaging.grid import PREPROCESSING_VERSION, Grid, Preprocessed
from pacs_models.roles import Role

BRAIN_MASK = "brain_mask.nii.gz"
QUALITY = "qc.json"
QUALITY_FORMAT = 1
MAX_VOXELS = 2**30  # 4,096 slices of 512²
_MILLIMETRES = {"meter": 1000.0, "micron": 0.001}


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
    quality = _read_quality(folder) if all(Path(p) == folder / f"{r}.nii.gz" for r, p in paths.items()) else {}
    if not quality.get("passed"):
        return Preprocessed(volumes, np.logical_or.reduce([array != 0 for array in volumes.values()]), grid)
    to_native = {role: to_transform(np.array(pose)) for role, pose in quality["to_native"].items() if role in paths}
    return Preprocessed(volumes, read_labels(folder / BRAIN_MASK) > 0, grid, quality["scores"], to_native)


def read_labels(path: Path) -> NDArray[np.uint8]:
    """A mask or label map that lies on the grid of preprocessed volumes, in their axis order."""
    return np.rint(_read_aligned(path)[0]).clip(0, 255).astype(np.uint8)


def write_preprocessed(folder: Path, head: Preprocessed) -> None:
    """Writes <role>.nii.gz, brain_mask.nii.gz and, last, qc.json."""
    folder.mkdir(parents=True, exist_ok=True)
    for role, voxels in head.volumes.items():
        write_on_grid(folder / f"{role}.nii.gz", voxels, head.grid)
    write_on_grid(folder / BRAIN_MASK, head.brain_mask, head.grid)
    poses = {role: pose_of(transform).tolist() for role, transform in head.to_native.items()}
    _write_quality(folder, passed=True, reason="", scores=head.scores, to_native=poses)


def write_refusal(folder: Path, refusal: Exception) -> None:
    """Writes qc.json alone, with the reason and such scores as the gate had reached."""
    folder.mkdir(parents=True, exist_ok=True)
    _write_quality(folder, passed=False, reason=str(refusal), scores=getattr(refusal, "scores", {}), to_native={})


def write_on_grid(path: Path, voxels: NDArray[Any], grid: Grid) -> None:
    image = nib.Nifti1Image(voxels.astype(np.uint8) if voxels.dtype == bool else voxels, grid.affine)
    image.set_qform(grid.affine, "mni")
    image.set_sform(grid.affine, "mni")
    image.header.set_xyzt_units("mm")
    image.to_filename(path)


def _write_quality(folder: Path, **content: object) -> None:
    versions = {"format": QUALITY_FORMAT, "preprocessing_version": PREPROCESSING_VERSION}
    (folder / QUALITY).write_text(json.dumps(versions | content, indent=2) + "\n", encoding="utf-8")


def _read_quality(folder: Path) -> dict[str, Any]:
    path = folder / QUALITY
    if not path.is_file():
        return {}
    try:
        quality = json.loads(path.read_bytes())
    except ValueError as error:
        raise InputError(f"{path} is not JSON: {error}") from error
    if not isinstance(quality, dict) or quality.get("format") != QUALITY_FORMAT:
        raise InputError(f"{path} is not in format {QUALITY_FORMAT}, the one that this version reads.")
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

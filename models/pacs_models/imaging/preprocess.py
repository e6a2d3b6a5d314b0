"""The one preprocessing that serving, harvest and training share."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import SimpleITK as sitk
from threadpoolctl import threadpool_limits

from pacs_models.errors import InputError, UnfitInput
from pacs_models.imaging.cta import preprocess_cta
from pacs_models.imaging.gate import Refusal
from pacs_models.imaging.grid import Grid, Preprocessed
from pacs_models.imaging.template import WORK
from pacs_models.roles import Role

STANDARD = Grid()
_EXTENT_MM = (60.0, 2500.0)
_THICKEST_MM = 10.0


def preprocess(volumes: dict[Role, sitk.Image], grid: Grid = STANDARD, *, check_bolus: bool = True) -> Preprocessed:
    """Native volumes of one head, stripped and on `grid`. Raises `Refusal`, an `UnfitInput`, if the gate fails them.

    Without `check_bolus` a CT goes through the CTA steps whether or not its arteries are enhanced.
    """
    if not volumes:
        raise Refusal("There is no series to preprocess.")
    if "cta" in volumes and len(volumes) > 1:
        raise InputError("A CTA and an MRI are preprocessed apart: give one or the other.")
    for role, image in volumes.items():
        _require_volume(role, image)
    inner = _without_padding(grid)
    # The matrices are small: BLAS threads only wait for each other, and their number would change the last bits.
    with threadpool_limits(1, "blas"):
        head = preprocess_cta(volumes["cta"], inner, check_bolus) if "cta" in volumes else _mri(volumes, inner)
    if inner == grid:
        return head
    padding = [((whole - part) // 2,) * 2 for whole, part in zip(grid.shape, inner.shape, strict=True)]
    padded = {role: np.pad(voxels, padding) for role, voxels in head.volumes.items()}
    return replace(head, volumes=padded, brain_mask=np.pad(head.brain_mask, padding), grid=grid)


def preprocess_sound(
    volumes: Mapping[Role, sitk.Image | UnfitInput], grid: Grid = STANDARD
) -> tuple[Preprocessed, dict[Role, str]]:
    """Leaves out the unfit volumes and says why, as long as one remains and the sides are not in doubt."""
    left_out = {role: str(one) for role, one in volumes.items() if isinstance(one, UnfitInput)}
    while sound := {role: one for role, one in volumes.items() if role not in left_out and isinstance(one, sitk.Image)}:
        try:
            return preprocess(sound, grid), left_out
        except Refusal as refusal:
            if refusal.dispensable not in sound:
                raise
            left_out[refusal.dispensable] = str(refusal)
    raise UnfitInput(" ".join(left_out.values()))


def _mri(volumes: dict[Role, sitk.Image], grid: Grid) -> Preprocessed:
    from pacs_models.imaging.mri import preprocess_mri  # It brings in torch, which a stroke need not wait for.

    return preprocess_mri(volumes, grid)


def _without_padding(grid: Grid) -> Grid:
    """No mask reaches past the `WORK` grid, so the rest of a larger grid need not be computed."""
    spare = np.subtract(grid.shape, np.multiply(WORK.shape, WORK.spacing / grid.spacing)).clip(0)
    x, y, z = (grid.shape - 2 * (spare // 2).astype(int)).tolist()
    return Grid((x, y, z), grid.spacing)


def _require_volume(role: Role, image: sitk.Image) -> None:
    if image.GetDimension() != 3 or image.GetNumberOfComponentsPerPixel() != 1:
        raise Refusal(f"The {role.upper()} series is not one grey-scale volume.", role)
    extent = np.multiply(image.GetSize(), image.GetSpacing())
    if extent.min() < _EXTENT_MM[0] or extent.max() > _EXTENT_MM[1]:
        size = " × ".join(f"{length:.0f}" for length in extent)
        raise Refusal(f"The {role.upper()} series measures {size} mm, which is no scan of a whole brain.", role)
    voxels = sitk.GetArrayViewFromImage(image)
    if voxels.dtype.kind == "f" and not np.isfinite(voxels.sum()):
        raise Refusal(f"The {role.upper()} series holds values that are not numbers.", role)
    if max(image.GetSpacing()) > _THICKEST_MM:
        raise Refusal(f"The slices of the {role.upper()} series are more than {_THICKEST_MM:.0f} mm apart.", role)

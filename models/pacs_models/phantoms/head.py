"""A head as shares of tissue in each voxel: the MNI152 brain, with a skull, scalp, face and neck grown around it."""

from dataclasses import dataclass
from functools import cache
from importlib.metadata import distribution
from typing import Literal

import nibabel as nib
import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from pacs_models.phantoms.canvas import Canvas, Triple, Volume

Tissue = Literal["grey", "white", "fluid", "bone", "marrow", "fat", "muscle"]
TEMPLATE = "nilearn/datasets/data/mni_icbm152_{}_tal_nlin_sym_09a_converted.nii.gz"
TEMPLATE_ORIGIN = np.array([-98.0, -134.0, -72.0])


@dataclass(frozen=True)
class Head:
    tissues: dict[Tissue, Volume]
    depth: Volume  # millimetres below the inner table of the skull

    def paint(self, values: dict[Tissue, float]) -> Volume:
        return np.asarray(sum(share * float(values[tissue]) for tissue, share in self.tissues.items()), np.float32)


def _image(volume: Volume, spacing: float, origin: Triple | np.ndarray) -> sitk.Image:
    image = sitk.GetImageFromArray(volume.T.astype(np.float32))
    image.SetSpacing((spacing,) * 3)
    image.SetOrigin([float(value) for value in origin])
    return image


@cache
def _template(name: str, shrink: int) -> sitk.Image:
    if shrink > 1:
        shrunk: sitk.Image = sitk.BinShrink(_template(name, 1), [shrink] * 3)
        return shrunk
    path = str(distribution("nilearn").locate_file(TEMPLATE.format(name)))
    volume = nib.Nifti1Image.from_filename(path).get_fdata(dtype=np.float32)[:-1, :-1, :-1]
    return _image(volume / volume.max(), 1.0, TEMPLATE_ORIGIN)


@cache
def _cavity_depth() -> sitk.Image:
    """Signed distance to the brain's envelope, closed so that it holds the fissures and basal cisterns."""
    margin = 14
    brain = np.pad(sitk.GetArrayFromImage(_template("t1", 2)).T > 0.15, margin)
    brain |= np.roll(brain[::-1], 1, axis=0)
    closed = ndimage.binary_fill_holes(ndimage.distance_transform_edt(~brain) <= 7)
    cavity = ndimage.distance_transform_edt(closed) > 6.5
    depth = 2 * (ndimage.distance_transform_edt(cavity) - ndimage.distance_transform_edt(~cavity))
    return _image(ndimage.gaussian_filter(depth, 1.0), 2.0, TEMPLATE_ORIGIN + 0.5 - 2 * margin)


def draw_head(canvas: Canvas, rng: np.random.Generator, atrophy: float = 0.0) -> Head:
    """`atrophy`, from 0 to 1, widens the sulci and ventricles."""
    skull, scalp = rng.uniform(5.5, 7.5), rng.uniform(5, 7.5)
    shrink = int(np.clip(canvas.spacing.min(), 1, 3))
    depth = canvas.sample(_cavity_depth(), outside=-60.0)
    cavity = canvas.inside(depth)
    grey, white = (canvas.sample(_template(name, shrink)) for name in ("gm", "wm"))
    brain = grey + white + 1e-6
    kept = np.minimum(np.clip(1.08 * brain - 2 * atrophy * (1 - brain), 0, 1), cavity) / brain
    tissues: dict[Tissue, Volume] = {"grey": grey * kept, "white": white * kept}
    tissues["fluid"] = cavity - tissues["grey"] - tissues["white"]
    if not canvas.stripped:
        _add_coverings(tissues, canvas, depth, skull, scalp)
    return Head(tissues, depth)


def _add_coverings(tissues: dict[Tissue, Volume], canvas: Canvas, depth: Volume, skull: float, scalp: float) -> None:
    def within(centre: Triple, radii: Triple) -> Volume:
        return (1 - canvas.distance(centre, radii)) * min(radii)

    face, neck, nose = (
        within((0, 30, -52), (62, 54, 66)),
        within((0, -28, -110), (58, 62, 130)),
        within((0, 84, -52), (11, 15, 22)),
    )
    skin = np.maximum.reduce([depth + skull + scalp, face, neck, nose])
    eyes = canvas.inside(np.maximum(within((32, 60, -38), (12, 12, 12)), within((-32, 60, -38), (12, 12, 12))))
    airway = canvas.inside(within((0, 42, -60), (11, 30, 16)))
    spine = canvas.inside(within((0, -22, -115), (13, 11, 42)))
    jaw = canvas.inside(np.minimum(3 - abs(face - 12), -62 - canvas.coordinates[2]))

    cavity, vault = canvas.inside(depth), canvas.inside(depth + skull)
    soft = np.clip(canvas.inside(skin) - vault, 0, 1) * (1 - airway)
    facial_bone = soft * np.maximum(spine, jaw)
    soft -= facial_bone
    fat = canvas.inside(2.2 - abs(skin - 3.5))
    tissues["marrow"] = np.minimum(canvas.inside(skull / 6 - abs(depth + skull / 2)), vault - cavity)
    tissues["bone"] = vault - cavity - tissues["marrow"] + facial_bone
    tissues["fluid"] = tissues["fluid"] + soft * eyes
    tissues["fat"] = soft * (1 - eyes) * fat
    tissues["muscle"] = soft * (1 - eyes) * (1 - fat)

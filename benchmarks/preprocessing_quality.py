"""How right the preprocessing is: masks, co-registration, rotated phantoms and a planted bias field.

    PACS_BRIDGE_DATA=... python benchmarks/preprocessing_quality.py [--ants]

The acceptance tests call the same functions.
"""

import argparse
import os
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from pacs_models.imaging.alignment import view
from pacs_models.imaging.bias import bias_field
from pacs_models.imaging.files import read_image, read_native, write_on_grid
from pacs_models.imaging.geometry import affine_of, apply, array_of, labels_to_native, pose_of, shrink, to_image
from pacs_models.imaging.grid import Preprocessed
from pacs_models.imaging.preprocess import preprocess
from pacs_models.imaging.registration import distance
from pacs_models.imaging.template import WORK, coordinates, template
from pacs_models.phantoms.canvas import Pose
from pacs_models.phantoms.cta import cta_phantom
from pacs_models.phantoms.mri import mri_phantom

NAMES = {"t1": "T1W", "t2": "T2W", "flair": "FLAIR"}
ROTATIONS = ((30, 0, 0), (-30, 0, 0), (0, 30, 0), (0, 0, -30), (17, -17, 17))
MOTION = pose_of(Pose((8, -5, 6), (9, -12, 7)).transform)


@dataclass
class Study:
    """One of ms-brain-masks, preprocessed."""

    folder: Path
    volumes: dict
    head: Preprocessed

    @classmethod
    def read(cls, folder, motion=None):
        """`motion` moves every contrast but the T1, as if the patient had."""
        paths = {role: folder / f"{name}.nii.gz" for role, name in NAMES.items()}
        volumes = read_native({role: path for role, path in paths.items() if path.exists()})
        for role in volumes.keys() - {"t1"} if motion is not None else ():
            volumes[role] = to_image(array_of(volumes[role]), motion @ affine_of(volumes[role]))
        return cls(folder, volumes, preprocess(volumes, WORK))

    def dice(self):
        ours = array_of(labels_to_native(self.head.brain_mask, self.head, "t1", self.volumes["t1"])) > 0
        theirs = array_of(read_image(self.folder / "T1W_brainmask.nii.gz")) > 0
        return 2 * (ours & theirs).sum() / (ours.sum() + theirs.sum())

    def misregistration(self, motion=None):
        """For each transform of the publisher's, its mean distance in mm from ours over the brain."""
        poses = {role: pose_of(transform) for role, transform in self.head.to_native.items()}
        for role in poses.keys() - {"t1"} if motion is not None else ():
            poses[role] = np.linalg.inv(motion) @ poses[role]
        theirs = {
            role: sitk.ReadTransform(self.folder / f"{NAMES[role]}_to_FLAIR.txt") for role in poses if role != "flair"
        }
        return [distance(poses[role], pose_of(theirs[role]) @ poses["flair"], brain_points()) for role in theirs]

    def bias_left(self, role, find_fields=None):
        """The share of a planted field (spread of its logarithm over the brain) that correction leaves."""
        x, y, z = coordinates(WORK)
        coil = np.exp(-((x - 40) ** 2 + (y + 70) ** 2 + (z - 20) ** 2) / (2 * 45**2))
        planted = 0.2 * x / 70 + 0.15 * ((y + 17) / 85) ** 2 - 0.15 * z / 70 + 0.25 * coil
        voxels = view(shrink(self.volumes[role], 1.6), pose_of(self.head.to_native[role]))[0]
        mask = self.head.brain_mask & (voxels > 0)
        pair = [voxels, voxels * np.exp(planted)]
        own, both = find_fields(pair, mask) if find_fields else (bias_field(one, mask, WORK) for one in pair)
        return (np.log(both / own) - planted)[mask].std() / planted[mask].std()


def brain_points():
    return apply(WORK.affine, np.argwhere(template().brain)[::50])


def rotation_error(kind, rotation, seed=0):
    """The mean distance in mm, over the brain, between the pose that was found and the phantom's true one."""
    pose = Pose(rotation, (12, -20, 35))
    phantom = cta_phantom(seed, spacing=1.5, pose=pose) if kind == "cta" else mri_phantom(seed, roles=[kind], pose=pose)
    found = preprocess(phantom.volumes, WORK).to_native[kind]
    return distance(pose_of(found), pose_of(pose.transform), brain_points())


def main():
    import preprocessing_peer as peer

    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--ants", action="store_true", help="also give the planted field to ANTs' N4")
    parser.add_argument("--venv", type=Path, default=peer.ENVIRONMENT, help="where ANTs is installed")
    options = parser.parse_args()

    def ants_fields(images, mask):
        with tempfile.TemporaryDirectory() as folder:
            *paths, mask_path = (Path(folder) / f"{index}.nii.gz" for index in range(len(images) + 1))
            for path, voxels in zip([*paths, mask_path], [*images, mask], strict=True):
                write_on_grid(path, voxels, WORK)
            peer.run(options.venv, "bias_fields", paths=paths, mask=mask_path)
            return [array_of(read_image(path)) for path in paths]

    def show(name, values, digits):
        print(f"{name}: mean {np.mean(values):.{digits}f} of", *(f"{value:.{digits}f}" for value in values), flush=True)

    folders = sorted((Path(os.environ["PACS_BRIDGE_DATA"]) / "nifti" / "ms-brain-masks").glob("patient*"))
    studies = [Study.read(folder) for folder in folders]
    show("Mask Dice", [study.dice() for study in studies], 3)
    show("Co-registration, mm", [mm for study in studies for mm in study.misregistration()], 2)
    moved = [mm for folder in folders for mm in Study.read(folder, MOTION).misregistration(MOTION)]
    show("Co-registration after a planted motion, mm", moved, 2)
    for kind in ("t1", "t2", "cta"):
        errors = [rotation_error(kind, rotation, seed) for seed, rotation in enumerate(ROTATIONS)]
        show(f"Synthetic {kind} rotated by 30°, mm", errors, 2)
    for name, find in {"ours": None, **({"ANTs": ants_fields} if options.ants else {})}.items():
        left = [study.bias_left(role, find) for study in studies for role in ("t1", "flair")]
        show(f"Planted bias removed, % ({name})", 100 - 100 * np.array(left), 1)


if __name__ == "__main__":
    main()

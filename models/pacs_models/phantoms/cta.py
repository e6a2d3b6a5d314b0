"""CT angiography of a head, in HU."""

from dataclasses import replace
from typing import Literal

import numpy as np

from pacs_models.finding import Side
from pacs_models.phantoms.angiogram import Angiogram, Site, draw_angiogram
from pacs_models.phantoms.canvas import Canvas, Phantom, Pose, Triple
from pacs_models.phantoms.cta_report import cta_report
from pacs_models.phantoms.head import Tissue, draw_head
from pacs_models.phantoms.tumour import LOBES
from pacs_models.phantoms.vessels import Blood, grow_vessels

AIR = -1000.0
HOUNSFIELD: dict[Tissue, float] = {
    "grey": 42,
    "white": 30,
    "fluid": 8,
    "bone": 1300,
    "marrow": 700,
    "fat": -90,
    "muscle": 50,
}


def cta_phantom(
    seed: int,
    *,
    spacing: float | Triple = 1.25,
    occlusion: Site | None = None,
    side: Side | Literal["both"] | None = None,
    collaterals: float | None = None,
    contrast: bool = True,
    pose: Pose | None = None,
) -> Phantom:
    """A whole head as a scanner gives it, with no occlusion unless a site is named.

    The seed decides `side` and `collaterals` (the share of contrast beyond the clot) where they are None.
    Without `contrast` the bolus has failed.
    """
    rng, pose = np.random.default_rng(seed), pose or Pose()
    study = draw_angiogram(rng, occlusion, side, collaterals)
    return draw_cta(
        Canvas.scanner(spacing, pose), rng, study if contrast else replace(study, arterial=0, venous=0), pose
    )


def draw_cta(
    canvas: Canvas, rng: np.random.Generator, study: Angiogram, pose: Pose, blood: Blood | None = None
) -> Phantom:
    """`blood` takes the place of the tree that would grow from `study`."""
    words, anatomy, tree, noise = rng.spawn(4)
    voxel = float(canvas.spacing.prod())
    blood = blood or grow_vessels(tree, study, voxel)
    head = draw_head(canvas, anatomy, study.atrophy)
    volume = AIR + head.paint({tissue: value - AIR for tissue, value in HOUNSFIELD.items()})
    if canvas.stripped:
        volume -= AIR * (1 - canvas.inside(head.depth))
        rim = canvas.inside(head.depth) - canvas.inside(head.depth - 1)
        volume += 150 * rim * np.clip(canvas.smooth_noise(anatomy, 12), 0, 2)  # Stripping leaves flecks of bone.
    brain = head.tissues["grey"] + head.tissues["white"]
    volume += brain * (anatomy.normal(0, 2) + canvas.smooth_noise(anatomy, 45))
    if study.old_infarct:
        lobe, sign = study.old_infarct
        centre = np.multiply(LOBES[lobe], (1.3 * sign, 1, 1))
        volume -= 22 * brain * np.clip(3 - 3 * canvas.distance(centre, anatomy.uniform(12, 24, 3)), 0, 1)
    for _, sign in study.occlusions if study.ischaemia else ():
        volume -= study.ischaemia * brain * np.clip(2 - 2 * canvas.distance((42 * sign, -4, 8), (24, 40, 30)), 0, 1)
    volume += canvas.deposit(blood.points, study.arterial * blood.arterial + study.venous * blood.venous)
    if study.calcified:
        plaques = anatomy.normal((12, 7, -27), 2, (12, 3)) * np.repeat([[1, 1, 1], [-1, 1, 1]], 6, axis=0)
        volume += canvas.deposit(plaques, anatomy.uniform(200, 900, 12))
    volume += max(study.noise / voxel**0.5, 2.0) * noise.standard_normal(canvas.shape, np.float32)
    cavity = head.depth > 0
    return Phantom(
        {"cta": canvas.image(volume * cavity if canvas.stripped else np.maximum(volume, -1024))},
        cta_report(words, study),
        {"lvo": int(study.lvo)},
        study.side,
        canvas.image(canvas.deposit(blood.points, blood.clot) > min(0.3, 2 / voxel)),
        canvas.image(cavity),
        pose,
    )

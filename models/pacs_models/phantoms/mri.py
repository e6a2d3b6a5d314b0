"""Multi-contrast MRI of a head, with or without a tumour."""

from collections.abc import Sequence

import numpy as np

from pacs_models.errors import InputError
from pacs_models.finding import Side
from pacs_models.phantoms.canvas import Canvas, Phantom, Pose, Triple, Volume
from pacs_models.phantoms.head import Head, Tissue, draw_head
from pacs_models.phantoms.mri_report import Language, mri_report
from pacs_models.phantoms.tumour import Tumour, draw_tumour
from pacs_models.roles import Role

CONTRASTS: tuple[Role, ...] = ("t1", "t1c", "t2", "flair", "adc")
USUAL_ROLES = CONTRASTS[:4]

# Signal in each of CONTRASTS. ADC is in 10⁻⁶ mm²/s.
NORMAL: dict[Tissue, tuple[int, ...]] = {
    "grey": (480, 500, 520, 520, 850),
    "white": (720, 720, 360, 410, 720),
    "fluid": (130, 140, 1200, 90, 3000),
    "bone": (50, 50, 40, 40, 0),
    "marrow": (480, 500, 280, 300, 0),
    "fat": (1100, 1100, 700, 700, 0),
    "muscle": (420, 480, 230, 280, 0),
}
ABNORMAL = {
    "oedema": (520, 520, 800, 850, 1450),
    "tumour": (390, 400, 880, 880, 1400),
    "dense": (430, 440, 600, 690, 600),
    "watery": (290, 295, 1120, 380, 1900),
    "necrosis": (250, 260, 1080, 560, 2200),
    "calcium": (240, 240, 150, 150, 400),
}
ENHANCED = 1250


def mri_phantom(
    seed: int,
    *,
    roles: Sequence[Role] = USUAL_ROLES,
    spacing: float | Triple = 2.0,
    side: Side | None = None,
    idh: int | None = None,
    tumour: bool = True,
    lymphoma: bool = False,
    language: Language = "en",
    pose: Pose | None = None,
) -> Phantom:
    """A whole head as a scanner gives it. The seed decides `side` and `idh` where they are None."""
    rng, pose = np.random.default_rng(seed), pose or Pose()
    lesion = draw_tumour(rng, side, idh, lymphoma) if tumour else None
    return draw_mri(Canvas.scanner(spacing, pose), rng, lesion, roles, language, pose)


def draw_mri(
    canvas: Canvas,
    rng: np.random.Generator,
    tumour: Tumour | None,
    roles: Sequence[Role],
    language: Language,
    pose: Pose,
) -> Phantom:
    if unknown := set(roles) - set(CONTRASTS):
        raise InputError(f"An MRI phantom has {', '.join(CONTRASTS)}, but no {', '.join(sorted(unknown))}.")
    report = mri_report(rng, tumour, language)
    head = draw_head(canvas, rng, atrophy=rng.uniform(0, 0.3))
    layers, enhancing, extent = _layers(canvas, rng, head, tumour) if tumour else ([], None, np.zeros_like(head.depth))
    shading = 1 + (0.015 if canvas.stripped else 0.05) * canvas.smooth_noise(rng, 110)
    streams = rng.spawn(len(CONTRASTS))  # so that a contrast is the same whichever others are asked for
    volumes = {}
    for role in roles:
        column = CONTRASTS.index(role)
        noise = streams[column]
        volume = head.paint({tissue: signal[column] * noise.normal(1, 0.02) for tissue, signal in NORMAL.items()})
        for name, share in layers:
            volume += share * (ABNORMAL[name][column] - volume)
        if role == "t1c" and enhancing is not None:
            volume += enhancing * (ENHANCED - volume)
        if role != "adc":
            volume *= shading * noise.uniform(0.8, 1.2)
        volume = abs(volume + 14 * noise.standard_normal(canvas.shape, np.float32))
        volumes[role] = canvas.image(volume * (head.depth > 0) if canvas.stripped else volume)
    labels, side = (tumour.labels, tumour.side) if tumour else ({}, None)
    return Phantom(volumes, report, labels, side, canvas.image(extent > 0.5), canvas.image(head.depth > 0), pose)


def _layers(
    canvas: Canvas, rng: np.random.Generator, head: Head, tumour: Tumour
) -> tuple[list[tuple[str, Volume]], Volume, Volume]:
    """Abnormal tissues in the order of painting, then the shares of each voxel that enhance and that are tumour."""
    texture = canvas.smooth_noise(rng, 9)
    distance = canvas.distance(tumour.centre, tumour.radii) * (1 + (0.03 if tumour.sharp else 0.09) * texture)
    intracranial = canvas.inside(head.depth - 2)

    def within(radius: float, blur: float = 1.0) -> Volume:
        return canvas.inside((radius - distance) * float(tumour.radii.mean()) / blur) * intracranial

    body = within(1, 1 if tumour.sharp else 2.5)
    layers = [
        ("oedema", within(1 + tumour.oedema, 2) * (1 - head.tissues["fluid"])),
        ("dense" if tumour.restricted else "tumour", body),
    ]
    if tumour.mismatch:
        layers.append(("watery", within(0.8)))
    if tumour.enhancement == "ring":
        layers.append(("necrosis", within(0.65)))
    if tumour.calcified:
        layers.append(("calcium", within(0.8) * np.clip(-2 * texture - 0.6, 0, 1)))
    enhancing = {
        "none": 0 * body,
        "patchy": 0.45 * body * np.clip(texture, 0, 1),
        "ring": within(1) - within(0.65),
        "solid": within(1),
    }
    return layers, enhancing[tumour.enhancement], body

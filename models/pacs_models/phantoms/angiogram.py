"""What a CT angiogram shows, before it is drawn or reported. A vessel is keyed by its name and the sign of its x."""

from dataclasses import dataclass, field
from typing import Literal, get_args

import numpy as np

from pacs_models.errors import InputError
from pacs_models.finding import Side
from pacs_models.phantoms.canvas import SIGN

Site = Literal["ica", "m1", "m2", "a1", "basilar", "p2", "m3"]
LARGE_VESSELS = ("ica", "m1", "m2", "a1")  # The paper's definition; an occlusion elsewhere is labelled 0.
SITE_SHARES = {"ica": 0.12, "m1": 0.27, "m2": 0.12, "a1": 0.03, "basilar": 0.02, "p2": 0.03, "m3": 0.03}


@dataclass(frozen=True)
class Lesion:
    start: float  # as shares of the segment's length
    length: float
    lumen: float  # the share of the cross-section that stays open: 0 is an occlusion
    beyond: float  # the share of contrast downstream, through the lumen or collaterals


@dataclass(frozen=True)
class Angiogram:
    arterial: float  # enhancement in HU
    venous: float
    noise: float  # HU, in a voxel of 1 mm³
    atrophy: float
    cross_flow: float = 0.0  # through the anterior communicating artery
    lesions: dict[tuple[str, int], Lesion] = field(default_factory=dict)
    calibres: dict[tuple[str, int], float] = field(default_factory=dict)  # normal variants, as factors of the radius
    aneurysm: tuple[str, int, float] | None = None  # at the end of a vessel, with its radius
    old_infarct: tuple[str, int] | None = None  # a lobe
    ischaemia: float = 0.0  # HU lost in the territory of an occluded middle cerebral artery
    calcified: bool = False

    @property
    def occlusions(self) -> list[tuple[str, int]]:
        return [vessel for vessel, lesion in self.lesions.items() if lesion.lumen == 0]

    @property
    def lvo(self) -> bool:
        return any(name in LARGE_VESSELS for name, _ in self.occlusions)

    @property
    def side(self) -> Side | None:
        signs = {sign for _, sign in self.occlusions}
        return next((side for side, sign in SIGN.items() if signs == {sign}), None)


def draw_site(rng: np.random.Generator) -> Site | None:
    """As in a stroke centre's cohort: a little over half have a large vessel occlusion."""
    sites: list[Site | None] = [*get_args(Site), None]
    shares = [SITE_SHARES[site] for site in get_args(Site)]
    return sites[rng.choice(len(sites), p=[*shares, 1 - sum(shares)])]


def draw_angiogram(
    rng: np.random.Generator,
    occlusion: Site | None,
    side: Side | Literal["both"] | None = None,
    collaterals: float | None = None,
) -> Angiogram:
    if occlusion and occlusion not in SITE_SHARES:
        raise InputError(f"A phantom's occlusion is in one of {', '.join(SITE_SHARES)}, not '{occlusion}'.")

    def either() -> int:
        return int(rng.choice([-1, 1]))

    def chance(probability: float) -> bool:
        return bool(rng.random() < probability)

    lesions: dict[tuple[str, int], Lesion] = {}
    calibres: dict[tuple[str, int], float] = {}
    if chance(0.25):
        narrowed = str(rng.choice(["m1", "m1", "ica", "m2", "p2"])), either()
        lesions[narrowed] = Lesion(rng.uniform(0.2, 0.6), 0.25, rng.uniform(0.08, 0.45), rng.uniform(0.8, 1))
    if chance(0.18):
        calibres["a1", either()] = rng.uniform(0.3, 0.5)
    if chance(0.2):
        fetal = either()
        calibres |= {("pcom", fetal): 2.0, ("p1", fetal): 0.4}
    if chance(0.3):
        calibres["vertebral", either()] = 0.55

    clot = rng.uniform(0.05, 0.45), rng.uniform(0.4, 0.8)
    drawn_sign, drawn_filling = either(), rng.uniform(0.05, 0.7)
    filling = drawn_filling if collaterals is None else collaterals
    signs = [0] if occlusion == "basilar" else [-1, 1] if side == "both" else [SIGN[side] if side else drawn_sign]
    if occlusion:
        # Beyond an occluded A1 the other side supplies the artery.
        lesions |= {(occlusion, sign): Lesion(*clot, 0, 0.85 if occlusion == "a1" else filling) for sign in signs}
    delay = rng.beta(2, 3)
    return Angiogram(
        arterial=rng.uniform(280, 430) * (1 - 0.35 * delay),
        venous=40 + 260 * delay,
        noise=rng.uniform(10, 22),
        atrophy=rng.beta(1.5, 3),
        cross_flow=rng.uniform(0.5, 1),
        lesions=lesions,
        calibres=calibres,
        aneurysm=(str(rng.choice(["m1", "a1", "ica"])), either(), rng.uniform(2, 3.5)) if chance(0.08) else None,
        old_infarct=(str(rng.choice(["frontal", "parietal", "occipital"])), either()) if chance(0.15) else None,
        ischaemia=rng.uniform(0, 6) * (1 - filling) * (occlusion in ("ica", "m1", "m2")),
        calcified=chance(0.3),
    )

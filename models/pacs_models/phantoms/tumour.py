"""A tumour's labels, and the look that tends to go with them. The picture and the report are both made from this."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from pacs_models.finding import Side
from pacs_models.phantoms.canvas import SIGN, Points

Enhancement = Literal["none", "patchy", "ring", "solid"]

# Centres on the patient's right, in MNI152 millimetres.
LOBES = {
    "frontal": (27, 28, 24),
    "insular": (36, 4, 4),
    "temporal": (43, -22, -10),
    "parietal": (30, -50, 36),
    "occipital": (25, -74, 10),
    "periventricular": (22, -16, 22),
}


@dataclass(frozen=True)
class Tumour:
    labels: dict[str, int]
    side: Side
    lobe: str
    centre: Points
    radii: Points
    enhancement: Enhancement
    oedema: float  # the width of its rim, in radii
    sharp: bool
    mismatch: bool  # bright on T2, yet dark within on FLAIR
    calcified: bool
    restricted: bool


def draw_tumour(
    rng: np.random.Generator, side: Side | None = None, idh: int | None = None, lymphoma: bool | None = False
) -> Tumour:
    """What is None is left to chance."""

    def chance(probability: float) -> bool:
        return bool(rng.random() < probability)

    drawn_side: Side = "left" if chance(0.5) else "right"
    side = side or drawn_side
    lymphoma = chance(0.18) if lymphoma is None else lymphoma
    mutant = chance(0.5) and not lymphoma if idh is None else bool(idh)
    lymphoma = lymphoma and not mutant
    codeleted = mutant and chance(0.45)
    high = lymphoma or chance(0.25 if mutant else 0.94)

    enhancement: Enhancement
    if lymphoma:
        enhancement, lobes = "solid" if chance(0.92) else "ring", [2, 0, 1, 1, 0, 8]
    elif mutant:
        enhancement, lobes = "patchy" if chance(0.85 if high else 0.08) else "none", [8, 3, 1, 1, 0, 0]
    else:
        enhancement, lobes = "ring" if high and chance(0.95) else "patchy", [2, 1, 5, 4, 2, 1]
    lobe = str(rng.choice(list(LOBES), p=np.array(lobes) / sum(lobes)))
    return Tumour(
        labels={"idh": int(mutant), "codeletion": int(codeleted), "grade": int(high), "tumour_type": int(lymphoma)},
        side=side,
        lobe=lobe,
        centre=(LOBES[lobe] + rng.uniform(-4, 4, 3)) * (SIGN[side], 1, 1),
        radii=rng.uniform(14, 20) * rng.uniform(0.85, 1.15, 3),
        enhancement=enhancement,
        oedema=rng.uniform(0.35, 0.7) if chance(0.1 if mutant else 0.92) else rng.uniform(0.05, 0.2),
        sharp=chance(0.9 if mutant and not codeleted else 0.6 if lymphoma else 0.15),
        mismatch=mutant and not codeleted and chance(0.7),
        calcified=chance(0.8 if codeleted else 0.04),
        restricted=chance(0.95 if lymphoma else 0.05 if mutant else 0.4),
    )

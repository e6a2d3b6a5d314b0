"""The quality gate: is this mask a whole brain and no more, and does the pose put it on the template?"""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from scipy import ndimage

from pacs_models.errors import UnfitInput
from pacs_models.imaging.geometry import Mask, Matrix, Voxels
from pacs_models.imaging.masks import erode
from pacs_models.imaging.registration import information
from pacs_models.imaging.template import WORK, coordinates, region, template
from pacs_models.roles import Role

Start = TypeVar("Start")
Result = TypeVar("Result")
_ML = WORK.spacing**3 / 1000


class Refusal(UnfitInput):
    """`role` is the volume at fault, and `scores` are those that the gate had reached."""

    def __init__(self, reason: str, role: Role | None = None, scores: dict[str, float] | None = None) -> None:
        super().__init__(reason)
        self.role = role
        self.scores = scores or {}

    @property
    def doubts_sides(self) -> bool:
        """Either of two contrasts may be the mirrored one, so leaving one out is no remedy."""
        return self.scores.get("mirror", 0) > LIMITS["mirror"].high

    @property
    def dispensable(self) -> Role | None:
        """The volume without which the others may pass."""
        return None if self.doubts_sides else self.role


@dataclass(frozen=True)
class Limit:
    fault: str
    low: float = -math.inf
    high: float = math.inf


# In the order in which they are checked, so that the reason given is the first cause.
LIMITS = {
    "determinant": Limit("was registered as its mirror image", low=1e-6),
    "overlap": Limit("shows no whole brain that fits the template", low=0.87),
    "coverage": Limit("does not cover enough of the brain", low=0.85),
    "arteries_seen": Limit("does not cover the arteries at the skull base and in both Sylvian fissures", low=0.95),
    "brain_ml": Limit("shows no brain of an adult's size", 800, 2300),
    "stretch": Limit("shows a brain of implausible proportions", high=1.35),
    "missing_ml": Limit("lacks a part of the brain", high=40),
    "face_ml": Limit("could not be stripped of the eyes and face", high=0.5),
    "stray_ml": Limit("could not be stripped of the skull and neck", high=15),
    "likeness": Limit("does not show the anatomy of a brain", low=0.01),
    "skull": Limit("shows no skull around the brain", low=0.6),
    "brain_hu": Limit("is not in Hounsfield units, or shows no brain", 15, 70),
    "arterial_hu": Limit(
        "shows no enhanced cerebral arteries: the contrast bolus failed or was mistimed, "
        "or both middle cerebral arteries are occluded",
        low=70,
    ),
    "mirror": Limit("is the mirror image of the other contrasts, so left and right are in doubt", high=1.1),
    "match": Limit("could not be aligned with the other contrasts", low=0.02),
}


def check(role: Role, scores: dict[str, float]) -> dict[str, float]:
    """The scores, rounded, if each is within its limit."""
    scores = {name: round(float(value), 4) for name, value in scores.items()}
    for name, limit in LIMITS.items():
        if name in scores and not limit.low <= scores[name] <= limit.high:
            bound = f"at most {limit.high:g}" if scores[name] > limit.high else f"at least {limit.low:g}"
            reason = f"The {role.upper()} series {limit.fault} ({name} is {scores[name]:.4g} and must be {bound})."
            raise Refusal(reason, role, scores)
    return scores


def first_to_pass(role: Role, attempt: Callable[[Start], Result], starts: Iterable[Start]) -> Result:
    """Tries each start in turn. If all are refused, the first refusal stands, unless another doubts the sides."""
    refusals = []
    for start in starts:
        try:
            return attempt(start)
        except Refusal as refusal:
            refusals.append(refusal.with_traceback(None))  # which would hold this frame, and so the scan, in a cycle
    refusals.sort(key=lambda refusal: not refusal.doubts_sides)
    raise refusals.pop(0) if refusals else Refusal(f"No head was found in the {role.upper()} series.", role)


def shape_scores(mask: Mask, seen: Mask, pose: Matrix) -> dict[str, float]:
    """`mask`, and `seen` for what the scan covers, are on the `WORK` grid."""
    brain, distance = template().brain, template().distance
    _, y, z = coordinates(WORK)
    face = ((distance > 10) & (y > 25) & (z < -20)) | region(WORK, (33, 62, -40), (11, 11, 10))
    scales = np.linalg.svd(pose[:3, :3], compute_uv=False)
    determinant = np.linalg.det(pose[:3, :3])
    count = np.count_nonzero
    return {
        "determinant": determinant,
        "overlap": 2 * count(mask & brain & seen) / (count(mask & seen) + count(brain & seen) or 1),
        "coverage": count(brain & seen) / count(brain),
        "brain_ml": count(mask) * _ML * determinant,
        "stretch": scales[0] / scales[2],
        "missing_ml": count((distance < -8) & seen & ~mask) * _ML,
        "face_ml": count(mask & face) * _ML,
        "stray_ml": count(mask & (distance > 10)) * _ML,
    }


def agreement(one: Voxels, other: Voxels, mask: Mask) -> float:
    """Mutual information, in nats, of the fine detail of two volumes on the `WORK` grid, well inside the mask.

    The outline and the bias field are left out: any two heads in one coil share those.
    """
    inner = erode(mask, 3)
    if np.count_nonzero(inner) < 10_000:
        return 0.0
    box = ndimage.find_objects(inner.view(np.uint8))[0]
    inner = inner[box]
    weight = ndimage.uniform_filter(inner.astype(np.float32), 11)[inner]
    first, second = (
        voxels[box][inner] - ndimage.uniform_filter(voxels[box] * inner, 11)[inner] / weight for voxels in (one, other)
    )
    return information(first, second)

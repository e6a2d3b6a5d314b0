"""A varied vascular tree, as a cloud of points that each stand for a little blood."""

from dataclasses import dataclass

import numpy as np

from pacs_models.phantoms.angiogram import Angiogram, Lesion
from pacs_models.phantoms.canvas import SIGN, Points, Triple


@dataclass(frozen=True)
class Course:
    parent: str | None  # it starts where its parent ends
    radius: float
    path: tuple[Triple, ...]  # on the patient's right, in MNI152 millimetres


MIDLINE = {"basilar": Course(None, 1.6, ((0, -24, -52), (0, -14, -39), (0, -11, -28), (0, -12, -19)))}
PAIRED = {
    "neck": Course(None, 2.4, ((24, -6, -110), (25, -10, -66), (17, 0, -46), (13, 9, -34))),
    "ica": Course("neck", 2.0, ((12, 7, -26), (12, 2, -21), (15, 3, -16))),
    "m1": Course("ica", 1.45, ((24, 5, -16), (34, 7, -15))),
    "m2": Course("m1", 1.1, ((40, 8, -9), (42, 8, 0), (41, 2, 9))),
    "m2b": Course("m1", 1.1, ((41, 0, -12), (43, -11, -2), (41, -22, 10))),
    "m2c": Course("m1", 0.8, ((37, 15, -10), (37, 21, 0))),
    "m3": Course("m2", 0.75, ((50, 3, 8), (59, 2, 14), (56, -2, 36))),
    "m3b": Course("m2", 0.7, ((43, -9, 15), (59, -14, 17), (56, -22, 42))),
    "m3c": Course("m2b", 0.8, ((48, -31, 17), (59, -40, 22), (53, -56, 36))),
    "m3d": Course("m2b", 0.65, ((53, -20, 8), (63, -24, 4), (61, -44, -4))),
    "m3e": Course("m2c", 0.6, ((47, 22, -2), (52, 27, 9), (44, 34, 28))),
    "a1": Course("ica", 1.1, ((9, 6, -13), (2.5, 10, -11))),
    "a2": Course("a1", 1.05, ((2.5, 23, -8), (2.5, 35, 3), (2.5, 31, 19))),
    "a3": Course("a2", 0.8, ((2.5, 14, 30), (2.5, -15, 34), (3, -46, 34))),
    "a3b": Course("a2", 0.6, ((3, 32, 34), (3, 12, 48), (4, -16, 54))),
    "p1": Course("basilar", 1.05, ((5, -12, -17), (10, -12, -18))),
    "p2": Course("p1", 1.0, ((19, -19, -17), (22, -30, -11), (15, -42, -3))),
    "p3": Course("p2", 0.7, ((10, -60, 6), (7, -86, 5))),
    "pcom": Course(None, 0.5, ((12, 2, -21), (10, -5, -19), (10, -12, -18))),
    "sca": Course("basilar", 0.55, ((13, -16, -23), (19, -32, -21), (12, -52, -12))),
    "vertebral": Course(None, 1.4, ((16, -34, -110), (12, -38, -68), (6, -29, -58), (0, -24, -52))),
}
MIDLINE_VEINS = (
    Course(None, 3.2, ((0, 60, 32), (0, 28, 60), (0, -20, 76), (0, -62, 64), (0, -90, 30), (0, -95, 0), (0, -89, -18))),
    Course(None, 1.9, ((0, -42, 5), (0, -58, 0), (0, -89, -18))),
)
PAIRED_VEINS = (
    Course(None, 2.8, ((0, -89, -18), (30, -86, -25), (51, -62, -28), (50, -42, -34))),
    Course(None, 1.0, ((2, -4, 8), (3, -24, 11), (0, -42, 5))),
    Course(None, 0.8, ((17, -4, -14), (23, -24, -11), (12, -38, -2), (0, -42, 5))),
    Course(None, 0.9, ((36, 18, -24), (52, 12, -7), (61, -12, 9), (52, -20, 52), (12, -26, 73))),
)


@dataclass(frozen=True)
class Blood:
    """Each point's volume, in mm³, is split by how it enhances."""

    points: Points
    arterial: Points
    venous: Points
    clot: Points


def _curve(knots: Points) -> Points:
    """Cuts corners until the line is smooth; the ends stay."""
    for _ in range(3):
        cut = np.stack([0.75 * knots[:-1] + 0.25 * knots[1:], 0.25 * knots[:-1] + 0.75 * knots[1:]], axis=1)
        knots = np.vstack([knots[:1], cut.reshape(-1, 3), knots[-1:]])
    return knots


def _tube(rng: np.random.Generator, knots: Points, radius: float, density: float) -> tuple[Points, Points, Points]:
    """Points that fill a tube, how far along it each lies (0 to 1), and the volume that each stands for."""
    line = _curve(knots)
    run = np.concatenate([[0], np.linalg.norm(np.diff(line, axis=0), axis=1).cumsum()])
    volume = np.pi * radius**2 * run[-1]
    along = np.linspace(0, 1, max(int(volume * density), 40))
    centres = np.stack([np.interp(along * run[-1], run, axis) for axis in line.T], axis=1)
    offsets = rng.normal(size=centres.shape)
    offsets *= 1.1 * radius * rng.random((len(along), 1)) ** (1 / 3) / np.linalg.norm(offsets, axis=1, keepdims=True)
    return centres + offsets, along, np.full(len(along), volume / len(along))


def _filling(along: Points, lesion: Lesion, inflow: float) -> tuple[Points, Points]:
    """The share of contrast at each point of a diseased segment, and where the clot is."""
    blocked = (along >= lesion.start) & (along <= lesion.start + lesion.length)
    beyond = np.where(along > lesion.start, lesion.beyond, 1.0)
    return inflow * np.where(blocked, lesion.lumen, beyond), blocked * float(lesion.lumen == 0)


def grow_vessels(rng: np.random.Generator, study: Angiogram, voxel: float) -> Blood:
    """`voxel` is the volume of one, which decides how many points are needed."""
    shape, fill = rng.spawn(2)  # The same tree grows at any spacing.
    density = max(24 / voxel, 2.5)
    calibre, drift = shape.normal(1, 0.08), shape.normal(0, (0.5, 1.5, 1.5))
    parts: list[tuple[Points, Points, Points, Points]] = []
    ends: dict[tuple[str, int], tuple[Points, float]] = {}

    def wander(course: Course, sign: int, amount: float) -> Points:
        knots = np.array(course.path, float) * (sign or 1, 1, 1)
        return np.asarray(knots + shape.normal(0, amount, knots.shape))

    segments = [(name, course, 0) for name, course in MIDLINE.items()]
    segments += [(name, course, sign) for sign in SIGN.values() for name, course in PAIRED.items()]
    for name, course, sign in segments:
        knots, inflow = wander(course, sign, 1.3 if course.radius > 1 else 2.2) + drift, 1.0
        if course.parent:
            start, inflow = ends[course.parent, 0 if course.parent in MIDLINE else sign]
            knots = np.vstack([start, knots])
        if name == "a1":
            inflow = max(inflow, study.cross_flow)
        radius = course.radius * calibre * shape.normal(1, 0.1) * study.calibres.get((name, sign), 1.0)
        points, along, volume = _tube(fill, knots, radius, density)
        filled, clot = np.full_like(along, inflow), np.zeros_like(along)
        if lesion := study.lesions.get((name, sign)):
            filled, clot = _filling(along, lesion, inflow)
            inflow *= lesion.beyond
        ends[name, sign] = knots[-1], inflow
        parts.append((points, volume * filled, 0 * volume, volume * clot))

    if study.aneurysm:
        name, sign, radius = study.aneurysm
        neck = ends[name, sign][0]
        points, _, volume = _tube(fill, neck + np.array([[0, 1, -1], [0, 1 + radius, -2]]), radius, density)
        parts.append((points, volume, 0 * volume, 0 * volume))
    for course, sign in [(c, 0) for c in MIDLINE_VEINS] + [(c, s) for s in SIGN.values() for c in PAIRED_VEINS]:
        radius = course.radius * shape.uniform(0.6 if sign else 0.85, 1.25)
        points, _, volume = _tube(fill, wander(course, sign, 2.0 if sign else 0.8), radius, density / 2)
        parts.append((points, 0 * volume, volume, 0 * volume))
    return Blood(*(np.concatenate(column) for column in zip(*parts, strict=True)))

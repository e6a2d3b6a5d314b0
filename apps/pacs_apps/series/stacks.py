"""The volumes within a series: its slices parted by plane, echo and phase, and ordered by position."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from pacs_apps.series.acquisition import Acquisition
from pacs_apps.series.frames import Frame

SAME_PLACE = 0.02  # mm
T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Stack:
    """Parallel slices of one size and contrast, each at its own place, in order along their normal."""

    frames: tuple[Frame, ...]
    plane: int = 0  # stacks of a series with the same orientation and matrix share this
    phase: int = 0
    phases: int = 1
    mixed: bool = False  # its slices may come from different phases

    @property
    def acquisition(self) -> Acquisition:
        return self.frames[len(self.frames) // 2].acquisition

    @cached_property
    def axes(self) -> NDArray[np.float64]:
        """Unit vectors, one a row: along a row, down a column, and the normal."""
        return _axes(self.acquisition)

    @cached_property
    def places(self) -> NDArray[np.float64]:
        """Each slice's first pixel, in mm along `axes` from that of the first slice."""
        positions = np.array([frame.position for frame in self.frames])
        return np.asarray((positions - positions[0]) @ self.axes.T)

    @cached_property
    def steps(self) -> NDArray[np.float64]:
        return np.diff(self.places[:, 2])

    @cached_property
    def step(self) -> float:
        """The usual distance between slices."""
        return float(np.median(self.steps)) if len(self.steps) else self.acquisition.thickness

    @property
    def size(self) -> tuple[float, float, float]:
        """In mm along `axes`."""
        shared = self.acquisition
        depth = float(self.places[-1, 2]) + self.step
        return shared.columns * shared.pixel_spacing[1], shared.rows * shared.pixel_spacing[0], depth


def grouped(items: Iterable[T], key: Callable[[T], Hashable]) -> list[list[T]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return list(groups.values())


def stacks_of(frames: Sequence[Frame]) -> tuple[Stack, ...]:
    """Images with no place in the patient, such as screenshots, are in none."""
    planes: list[Acquisition] = []
    kinds = {}
    for shared in dict.fromkeys(frame.acquisition for frame in frames):
        if _is_placed(shared):
            plane = next((index for index, other in enumerate(planes) if _same_plane(shared, other)), len(planes))
            planes += [shared] * (plane == len(planes))
            # A CT's image type can change along one volume.
            contrast = (round(shared.echo, 1), shared.b_value, shared.image_type) if shared.modality == "MR" else None
            kinds[shared] = (plane, contrast)
    placed = [frame for frame in frames if frame.acquisition in kinds and len(frame.position) == 3]
    return tuple(
        stack
        for group in grouped(placed, lambda frame: kinds[frame.acquisition])
        for stack in _phases(group, plane=kinds[group[0].acquisition][0])
    )


def _is_placed(shared: Acquisition) -> bool:
    if len(shared.orientation) != 6 or len(shared.pixel_spacing) != 2 or min(shared.pixel_spacing) <= 0:
        return False
    along = np.reshape(shared.orientation, (2, 3))
    return shared.grey and shared.rows * shared.columns > 0 and np.allclose(along @ along.T, np.eye(2), atol=0.02)


def _same_plane(one: Acquisition, other: Acquisition) -> bool:
    pairs = zip(one.orientation + one.pixel_spacing, other.orientation + other.pixel_spacing, strict=True)
    return (one.rows, one.columns) == (other.rows, other.columns) and all(abs(a - b) < 1e-3 for a, b in pairs)


def _axes(shared: Acquisition) -> NDArray[np.float64]:
    row, column = np.reshape(shared.orientation, (2, 3))
    normal = np.cross(row, column)
    axes = np.array([row, np.cross(normal, row), normal])  # Rounded cosines are not quite at right angles.
    return np.asarray(axes / np.linalg.norm(axes, axis=1, keepdims=True))


def _phases(frames: list[Frame], plane: int) -> list[Stack]:
    heights = np.array([frame.position for frame in frames]) @ _axes(frames[0].acquisition)[2]
    height = dict(zip(frames, heights.tolist(), strict=True))
    frames = sorted(frames, key=height.__getitem__)
    places = _by_place(frames, height)
    repeats = max(map(len, places))
    phases, mixed = _labelled_phases(frames, height, repeats), False
    if not phases:
        # Whether phases are numbered in turn or interleaved, the first image at each place is of the first phase.
        ordered = [
            sorted(place, key=lambda frame: (frame.number or 0, frame.index, frame.time or 0)) for place in places
        ]
        if sum(len(place) > 1 for place in places) <= len(places) / 5:  # Slabs that overlap at their ends.
            repeats = 1
        phases = [[place[phase] for place in ordered if phase < len(place)] for phase in range(repeats)]
        mixed = len(phases[-1]) < len(places)
    return [Stack(tuple(group), plane, phase, len(phases), mixed) for phase, group in enumerate(phases)]


def _by_place(frames: list[Frame], height: dict[Frame, float]) -> list[list[Frame]]:
    places: list[list[Frame]] = []
    for frame in frames:
        if places and height[frame] - height[places[-1][0]] < SAME_PLACE:
            places[-1].append(frame)
        else:
            places.append([frame])
    return places


def _labelled_phases(frames: list[Frame], height: dict[Frame, float], repeats: int) -> list[list[Frame]]:
    """The phases by a label in the headers, if one parts the slices into passes over the same anatomy.

    Acquisition Number also counts a CT's slabs and an MR's interleaved sets, and those make one volume together.
    """
    helical = frames[0].acquisition.modality == "CT"  # Its passes need not repeat each other's positions.
    for label in ("time_point", "pass_number"):
        groups = grouped(frames, lambda frame: getattr(frame, label))  # noqa: B023
        if len(groups) < 2 or not (helical or len(groups) == repeats):
            continue
        spans = [(height[group[0]], height[group[-1]]) for group in groups]
        low, high = max(spans, key=lambda span: span[1] - span[0])
        overlap = all(min(high, top) - max(low, bottom) >= (top - bottom) / 2 for bottom, top in spans)
        if overlap and all(len(_by_place(group, height)) == len(group) for group in groups):
            return sorted(groups, key=lambda group: getattr(group[0], label) or 0)
    return []

"""Why a series cannot be trusted as a volume, from its headers alone."""

import numpy as np

from pacs_apps.series.folder import Series
from pacs_apps.series.stacks import Stack
from pacs_apps.series.weighting import stack_for
from pacs_models.roles import Role

# The least that can hold most of an adult's brain, in mm.
BRAIN_SIZE = {"from left to right": 110, "from front to back": 130, "from top to bottom": 100}
THICKEST_MR = 10.0  # mm
THICKEST_CTA = 4.0
WIDEST_BRIDGE = 5.0  # mm between the neighbours of a lost slice
SLICES_PER_LOST_ONE = 50
MOST_VOXELS = 2**31  # 8,192 slices of 512 × 512
STEEPEST_TILT = 40  # degrees; gantries reach 30


def defect(series: Series, role: Role | None = None) -> str | None:
    """The reason, as a clause, or None for a sound series. With a role it must also be complete and cover a brain."""
    if len(series.owners) > 1:
        return "its images are of more than one patient or study"
    if cut := {frame.path for frame in series.frames if frame.truncated}:
        return "one of its files is truncated" if len(cut) == 1 else f"{len(cut)} of its files are truncated"
    stack = stack_for(series, role)
    if stack is None:
        return "it is not a volume: it has no grey images with a position, an orientation and a pixel size"
    return _not_a_volume(series, stack) or _hole(series, stack) or (role and _not_a_brain(series, stack, role)) or None


def _not_a_volume(series: Series, stack: Stack) -> str | None:
    # A few reference pictures may come with a volume.
    elsewhere = sum(len(other.frames) for other in series.stacks if other.plane != stack.plane)
    if elsewhere > max(1, series.images / 10):
        return "it is not a volume: its images differ in orientation or size"
    if len(stack.frames) < 2:
        return "it is not a volume: it shows only one slice"
    if stack.mixed:
        return "images are missing: its positions repeat unequally, so its phases cannot be told apart"
    if np.hypot(*np.ptp(stack.places[:, :2], axis=0)) > np.tan(np.radians(STEEPEST_TILT)) * stack.places[-1, 2]:
        return "it is not a volume: its slices do not lie over one another"
    if len(stack.frames) * stack.acquisition.rows * stack.acquisition.columns > MOST_VOXELS:
        return f"it is larger than the limit of {MOST_VOXELS:,} voxels"
    return None


def interpolated(series: Series, role: Role | None = None) -> int:
    """How many lost slices `build` fills in from their neighbours."""
    stack = stack_for(series, role)
    return len(_gaps(series, stack)) if stack and not defect(series, role) else 0


def _hole(series: Series, stack: Stack) -> str | None:
    """Archives do lose the odd slice of an MR. One between close neighbours is no coarser than a routine series."""
    gaps = _gaps(series, stack)
    allowed = len(stack.frames) // SLICES_PER_LOST_ONE if series.modality == "MR" else 0
    if len(gaps) <= allowed and all(gap <= min(2.2 * usual, WIDEST_BRIDGE + 0.05) for gap, usual in gaps):
        return None
    gap, usual = max(gaps)
    return f"slices are missing: there is a gap of {gap:.3g} mm where slices are {usual:.3g} mm apart"


def _gaps(series: Series, stack: Stack) -> list[tuple[float, float]]:
    """Each gap, with the step that was due there.

    Spacing may also change on purpose, as when a head CT has thinner slices at the skull base. Then no image number
    is skipped, and the wider step is kept up or its slices are thick enough to fill it.
    """
    steps = stack.steps
    alike = np.abs(np.diff(steps)) < 0.1 * steps[1:]
    usual = min(steps[1:][alike].min(initial=np.inf), float(np.quantile(steps, 0.5, method="lower")))
    claimed = max(stack.acquisition.thickness, stack.acquisition.pitch) or np.inf
    numbers = np.unique([frame.number for frame in series.frames if frame.number is not None])
    gaps = []
    for index in np.flatnonzero(steps > 1.5 * min(usual, claimed)).tolist():
        step, pair = float(steps[index]), stack.frames[index : index + 2]
        low, high = sorted(frame.number or 0 for frame in pair)
        skipped = high - low > np.searchsorted(numbers, high) - np.searchsorted(numbers, low)
        filled = step <= 1.1 * max(frame.acquisition.thickness for frame in pair)
        kept_up = any(alike[start : start + 2].sum() == 2 for start in range(max(0, index - 2), index + 1))
        if skipped or (step > 1.5 * usual and not filled and not kept_up):
            gaps.append((step, usual if step > 1.5 * usual else claimed))
    return gaps


def _not_a_brain(series: Series, stack: Stack, role: Role) -> str | None:
    shared = stack.acquisition
    if series.images < shared.announced:
        return f"slices are missing: it has {series.images} of the {shared.announced} images that its headers announce"
    for axis, size in zip(stack.axes, stack.size, strict=True):
        direction, least = list(BRAIN_SIZE.items())[np.abs(axis).argmax()]
        if size < least - 0.5:
            return f"it covers too little of the brain: {size:.0f} mm {direction}, where {least} mm are needed"
    thickest = THICKEST_CTA if role == "cta" else THICKEST_MR
    if (thickness := max(stack.step, shared.thickness)) > thickest + 0.05:
        return f"its slices are too thick: {thickness:.3g} mm, where the limit is {thickest:g} mm"
    return None

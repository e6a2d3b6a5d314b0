"""A CTA often runs from the aortic arch to the vertex, and decoding its neck and chest would only delay the answer."""

import numpy as np

from pacs_apps.series import Series
from pacs_apps.series.frames import Frame
from pacs_apps.series.stacks import Stack
from pacs_apps.series.weighting import stack_for
from pacs_models.imaging.geometry import apply, pose_of
from pacs_models.imaging.grid import Preprocessed

TOP_MM = 220
_REACH_MM = 25  # Preprocessing reads no voxel that is further than this from the brain.
_SAMPLED_MM = 3


def below_the_top(stack: Stack) -> set[Frame]:
    floor = max(frame.position[2] for frame in stack.frames) - TOP_MM
    return {frame for frame in stack.frames if frame.position[2] < floor}


def top_was_enough(series: Series, head: Preprocessed | None) -> bool:
    """Whether the rest of a CTA would change nothing. `head` is what its top gave, or None if that was refused."""
    stack = stack_for(series, "cta")
    if stack is None or not (unread := below_the_top(stack)):
        return True
    if head is None:
        return False
    rise = np.maximum(stack.axes[:2, 2] * stack.size[:2], 0).sum()  # from a slice's first pixel to its highest corner
    step = max(1, round(_SAMPLED_MM / head.grid.spacing))
    voxels = step * np.argwhere(head.brain_mask[::step, ::step, ::step])
    brain = apply(pose_of(head.to_native["cta"]) @ head.grid.affine, voxels)
    return bool(brain[:, 2].min() - _REACH_MM > max(frame.position[2] for frame in unread) + rise)

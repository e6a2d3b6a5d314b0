"""From series to volumes."""

from collections.abc import Collection, Sequence
from pathlib import Path

import SimpleITK as sitk

from pacs_apps.request import RoleRule
from pacs_apps.series import Series, by_role, choose, require_one_study, scan
from pacs_apps.series.fitness import defect
from pacs_apps.series.weighting import stack_for
from pacs_apps.volumes.geometry import place
from pacs_apps.volumes.pixels import read_voxels
from pacs_apps.volumes.vertex import below_the_top
from pacs_models.errors import InputError, UnfitInput, attempt
from pacs_models.roles import Role


def build(series: Series, role: Role | None = None, *, top_only: bool = False) -> sitk.Image:
    """Of several echoes or phases, the one that suits the role. Raises `UnfitInput` for a series with a defect.

    With `top_only`, what lies far below the top of a CT is not read, and is air.
    """
    try:
        if cause := defect(series, role):
            raise UnfitInput(cause)
        stack = stack_for(series, role)
        assert stack is not None
        return place(read_voxels(stack, below_the_top(stack) if top_only else ()), stack)
    except UnfitInput as error:
        name = f"Series {series.uid if series.number is None else series.number}" + (f" ({role})" if role else "")
        raise UnfitInput(f"{name} cannot be used: {error}") from error


def series_in(folder: Path) -> list[Series]:
    if series := scan(folder):
        return series
    raise InputError(f"{folder} holds no DICOM files" if folder.exists() else f"{folder} does not exist")


def chosen_series(
    folder: Path, roles: Collection[Role] | None = None, rules: Sequence[RoleRule] = (), order: str = ""
) -> dict[Role, Series]:
    """Of a folder that holds one study. A role that the study lacks is left out."""
    series = series_in(folder)
    require_one_study(series)
    return {role: one for role, one in by_role(choose(series, rules, order)).items() if roles is None or role in roles}


def build_each(series: dict[Role, Series]) -> dict[Role, sitk.Image | UnfitInput]:
    """A series that cannot be used gives the reason in place of a volume."""
    return {role: attempt(build, one, role) for role, one in series.items()}


def study_volumes(folder: Path, roles: Collection[Role] | None = None) -> dict[Role, sitk.Image | UnfitInput]:
    return build_each(chosen_series(folder, roles))

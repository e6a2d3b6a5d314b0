"""The best series for each role."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from pacs_apps.request import RoleRule
from pacs_apps.series.fitness import defect, interpolated
from pacs_apps.series.folder import Series
from pacs_apps.series.roles import named_cta, roles_of, rule_for, seconds_between
from pacs_apps.series.stacks import grouped
from pacs_apps.series.vocabulary import region, says
from pacs_apps.series.weighting import Verdict, stack_for
from pacs_models.roles import Role

SAME_PASS = 5  # seconds; the passes of a multiphase CTA are about 8 s apart


@dataclass(frozen=True)
class Choice:
    series: Series
    role: Role | None
    chosen: bool
    reason: str


def choose(series: Sequence[Series], rules: Sequence[RoleRule] = (), order: str = "") -> list[Choice]:
    """A choice for each series, in their order. Each study has at most one chosen series a role.

    A series with a defect is chosen only when its role has no sound one, so that a result can name the defect.
    """
    choices: dict[Series, Choice] = {}
    for study in grouped(series, lambda one: one.study_uid):
        verdicts = roles_of(study, rules, order)
        for rivals in grouped(study, lambda one: verdicts[one].role):  # noqa: B023
            choices |= _among(rivals, verdicts, rules)
    return [choices[one] for one in series]


def by_role(choices: Sequence[Choice]) -> dict[Role, Series]:
    """The chosen series of one study."""
    return {choice.role: choice.series for choice in choices if choice.chosen and choice.role}


def _among(rivals: list[Series], verdicts: dict[Series, Verdict], rules: Sequence[RoleRule]) -> dict[Series, Choice]:
    role = verdicts[rivals[0]].role
    if role is None:
        return {series: Choice(series, None, False, verdicts[series].reason) for series in rivals}
    defects = {series: defect(series, role) for series in rivals}
    merits = {
        series: {"is sound": float(not defects[series]), **_merits(series, role, rivals, rules)} for series in rivals
    }
    best = max(rivals, key=lambda series: (*merits[series].values(), series.uid))
    choices = {}
    for series in rivals:
        reason = verdicts[series].reason + (f"; unfit: {defects[series]}" if defects[series] else "")
        if lost := interpolated(series, role):
            reason += f"; {lost} lost {'slice is' if lost == 1 else 'slices are'} interpolated"
        if series is not best:
            why = next((name for name, merit in merits[best].items() if merit != merits[series][name]), "is as good")
            reason += f"; passed over for series {best.number}, which {why}"
        choices[series] = Choice(series, role, series is best, reason)
    return choices


def _merits(series: Series, role: Role, rivals: list[Series], rules: Sequence[RoleRule]) -> dict[str, float]:
    """What makes a series better, weightiest first."""
    stack, shared = stack_for(series, role), series.acquisition
    merits: dict[str, float] = {"a site's rule names": bool(rule_for(series.description, series.modality, rules))}
    repeat = says(series.description, "repeat")
    if role == "cta":
        gaps = [seconds_between(other, series) for other in rivals if named_cta(other)]
        merits["is a repeat"] = repeat
        merits["is named as a CTA"] = named_cta(series) or any(
            gap is not None and abs(gap) <= SAME_PASS for gap in gaps
        )
        parts = {other: region(other.acquisition.body_part) for other in rivals}
        filed_apart = parts[series] in ("neck", "carotids") and "head" in parts.values()
        merits["is known to show the head"] = region(series.description) != "carotids" and not filed_apart
        merits["is an earlier phase"] = all((gap or 0) <= SAME_PASS for gap in gaps)
    else:
        # In a study of the brain and the spine, a series may name neither.
        merits["is known to show the head"] = "head" in (region(shared.body_part), region(series.description))
    merits["is not a reformat"] = role == "adc" or not (
        "DERIVED" in shared.image_type or says(series.description, "reformat")
    )
    # The coarsest side of a voxel limits what the standard grid can show. Sizes within about 20% count as equal.
    coarsest = max(stack.step, shared.thickness, *stack.acquisition.pixel_spacing) if stack else 1000
    merits["has finer voxels"] = -round(math.log(coarsest, 1.2))
    merits["has lost fewer slices"] = -interpolated(series, role)
    merits["is axial"] = stack is not None and bool(abs(stack.axes[2, 2]) > 0.7)
    merits["was acquired again"] = repeat
    merits["is later"] = series.number or 0  # A sequence is run again when the patient has moved.
    return merits

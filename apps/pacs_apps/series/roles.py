"""The role of each series of one study."""

import re
from collections.abc import Sequence

from pacs_apps.request import RoleRule
from pacs_apps.series.fitness import THICKEST_CTA
from pacs_apps.series.folder import Series
from pacs_apps.series.frames import SCANNER_IMAGES
from pacs_apps.series.vocabulary import region, says, unusable, with_contrast
from pacs_apps.series.weighting import Verdict, name_of, ruled_out, stack_for, weighting
from pacs_models.errors import InputError
from pacs_models.roles import Role

MOST_PHASES = 4  # More passes over the same slices are a perfusion or functional run.
SAME_INJECTION = 30  # seconds within which two CT series can both be arterial


def rule_for(description: str, modality: str, rules: Sequence[RoleRule]) -> RoleRule | None:
    """The first rule that matches, among those whose role is one of this modality's."""
    for rule in rules:
        try:
            matches = re.search(rule.description, description, re.IGNORECASE)
        except re.error as error:
            raise InputError(f"The role rule '{rule.description}' is not a regular expression: {error}") from error
        if matches and (rule.role is None or modality in ("", "CT" if rule.role == "cta" else "MR")):
            return rule
    return None


def could_have_role(modality: str, description: str, instances: int | None, rules: Sequence[RoleRule] = ()) -> bool:
    """Whether a series is worth retrieving, from what a query tells. In doubt it is."""
    modality = modality.strip().upper()
    # One instance may be a whole enhanced volume, so only none at all rules a series out.
    if modality not in ("MR", "CT", "") or instances == 0:
        return False
    if rule := rule_for(description, modality, rules):
        return rule.role is not None
    if unusable(description, modality) or _names_another_part(description):
        return False
    return not (modality == "CT" and with_contrast(description) is False)


def roles_of(study: Sequence[Series], rules: Sequence[RoleRule], order: str) -> dict[Series, Verdict]:
    verdicts = {series: _own_verdict(series, rules, order) for series in study}
    for series, verdict in verdicts.items():
        if rule_for(series.description, series.modality, rules):
            continue
        if verdict.role == "t1":
            role, why = _before_or_after_contrast(series, study)
            verdicts[series] = Verdict(role, f"{verdict.reason}; {why}")
        elif verdict.role == "cta" and not named_cta(series):
            named = [other for other in study if verdicts[other].role == "cta" and named_cta(other)]
            verdicts[series] = _unnamed_ct(series, study, named) or verdict
    return verdicts


def meant_as_cta(study: Sequence[Series], order: str = "") -> bool:
    """Whether the headers or the order call this a CTA of the head, even if no series of it can be used."""
    return any(
        series.modality == "CT"
        and (named_cta(series) or _exam_named_cta(series, order))
        and not _not_the_head(series, order)
        for series in study
    )


def _exam_named_cta(series: Series, order: str) -> str | None:
    """Which text calls the exam a CTA."""
    shared = series.acquisition
    exam = {"its protocol": shared.protocol, "the study's description": shared.study_description, "the order": order}
    return next((source for source, text in exam.items() if says(text, "angiography")), None)


def named_cta(series: Series) -> bool:
    return says(series.description, "angiography")


def seconds_between(first: Series, second: Series) -> float | None:
    """Positive when `second` began later; None when the headers do not tell."""
    if first.time is None or second.time is None:
        return None
    dates = first.acquisition.date, second.acquisition.date
    days = (dates[1] > dates[0]) - (dates[1] < dates[0]) if all(dates) else 0
    return second.time - first.time + days * 86400


def _own_verdict(series: Series, rules: Sequence[RoleRule], order: str) -> Verdict:
    if series.ours:
        return Verdict(None, "a result of pacs-bridge")
    if series.modality not in ("MR", "CT"):
        return Verdict(None, f"not MR or CT images (modality {series.modality or 'not given'})")
    if rule := rule_for(series.description, series.modality, rules):
        return Verdict(rule.role, f"{'named' if rule.role else 'ruled out'} by the site's rule '{rule.description}'")
    if series.acquisition.sop_class not in SCANNER_IMAGES:
        return Verdict(None, "a screenshot or document, by its SOP class")
    stack = stack_for(series, None)
    if stack and stack.phases > MOST_PHASES and "ADC" not in stack.acquisition.image_type:
        dynamic = Verdict(None, f"a dynamic series, with {stack.phases} passes over the same slices")
    else:
        dynamic = None
    if series.modality == "CT":
        verdict = ruled_out(series.acquisition) or dynamic or _ct_verdict(series, order)
    else:
        headers = [series.acquisition, *dict.fromkeys(stack.acquisition for stack in series.stacks)]
        found = [weighting(shared) for shared in headers]
        verdict = next((one for one in found if one.role), found[0])
        if dynamic and verdict.role not in (None, "adc"):
            verdict = dynamic
    return (verdict.role and _not_the_head(series, order)) or verdict


def _names_another_part(name: str) -> bool:
    return says(name, "spine") or region(name) in ("other", "neck", "detail")


def _not_the_head(series: Series, order: str) -> Verdict | None:
    """The most specific text that names a part of the body decides. With none, the quality gate looks for a head."""
    shared = series.acquisition
    if _names_another_part(name_of(shared)):
        return Verdict(None, "not the brain, by its description")
    sources = {
        "its description": name_of(shared),
        "its body part": shared.body_part,
        "its protocol": shared.protocol,
        "the study's description": shared.study_description,
        "the order": order,
    }
    named = {source: part for source, text in sources.items() if (part := region(text))}
    if not named:
        return None
    source, part = next(iter(named.items()))
    # A CTA from the arch to the vertex is often filed under the neck or the carotids.
    whole = series.modality == "CT" and part != "other" and "head" in named.values()
    # An exam of the orbits or the pituitary also has series of the whole brain.
    return None if part in ("head", "detail") or whole else Verdict(None, f"not the brain, by {source}")


def _tagged(series: Series) -> bool:
    """Whether the tags say that contrast had been given. Protocols also stamp them on series before the injection."""
    for frame in (series.frames[len(series.frames) // 2], series.frames[-1]):
        shared = frame.acquisition
        early = shared.injected_at and frame.time is not None and 0 < shared.injected_at - frame.time < 6 * 3600
        if shared.contrast and not early:
            return True
    return False


def _has_contrast(series: Series) -> bool:
    named = with_contrast(name_of(series.acquisition))
    return _tagged(series) if named is None else named


def _before_or_after_contrast(series: Series, study: Sequence[Series]) -> tuple[Role, str]:
    named = with_contrast(name_of(series.acquisition))
    if named is not None:
        return ("t1c", "with contrast, by its description") if named else ("t1", "before contrast, by its description")
    if _tagged(series):
        return "t1c", "with contrast, by its contrast tags"
    for other in study:
        if other.modality == "MR" and _has_contrast(other) and (seconds_between(other, series) or 0) > 0:
            return "t1c", f"acquired after series {other.number}, which had contrast"
    return "t1", "nothing in the headers shows contrast"


def _ct_verdict(series: Series, order: str) -> Verdict:
    shared = series.acquisition
    if with_contrast(shared.description) is False:
        return Verdict(None, "a plain CT, by its description")
    if named_cta(series):
        return Verdict("cta", "a CTA, by its description")
    source = _exam_named_cta(series, order)
    if source is None:
        return Verdict(None, "a CT that neither its headers nor the order call a CTA")
    if shared.thickness > THICKEST_CTA:
        return Verdict(None, f"a routine CT within a CTA study: its slices are {shared.thickness:g} mm thick")
    if _has_contrast(series):
        return Verdict("cta", f"a CTA, by {source} and its contrast")
    if region(shared.description) == "head" and not says(shared.description, "neck"):
        return Verdict(None, "a plain head CT within a CTA study: nothing in the headers shows contrast")
    return Verdict("cta", f"meant as a CTA, by {source}; nothing in the headers shows contrast")


def _unnamed_ct(series: Series, study: Sequence[Series], named: Sequence[Series]) -> Verdict | None:
    """Why a series that is a CTA only by its exam's name is not the CTA, given the rest of the study."""
    gaps = [gap for other in named if (gap := seconds_between(other, series)) is not None]
    if gaps and min(map(abs, gaps)) > SAME_INJECTION:
        return Verdict(None, f"not acquired with the study's CTA, series {named[0].number}")
    if not _has_contrast(series) and (named or any(other.modality == "CT" and _has_contrast(other) for other in study)):
        return Verdict(None, "a plain CT within a CTA study: nothing in the headers shows contrast")
    return None

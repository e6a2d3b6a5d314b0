"""Whether a case is in a task's population. Reasons are shown and logged, so they quote nothing of the report."""

import functools
import re
from collections.abc import Sequence

from pacs_models.errors import NotApplicable
from pacs_models.tasks import Population
from pacs_models.text.language import require_known_language
from pacs_models.text.linking import statements
from pacs_models.text.phrases import plain
from pacs_models.text.sections import Passage, passages
from pacs_models.text.statement import Statement

ADULT_AGE = 18
_PREMISE = "the task is for an adult's untreated intra-axial mass"
# "A 2-week-old headache" is no age, so a person or a person's verb must follow.
_PERSON = (
    r"(?:[\w-]+,? ){0,3}?(?:boy|girl|child|infant|baby|toddler|adolescent|teenager|student|male|female|man|woman"
    r"|patient|with|who|present(?:s|ed|ing)|m|f)\b"
)
_AGE = re.compile(
    rf"(?<![\d.])(?P<years>\d{{1,3}})(?:[ -]?(?:years?|yrs?\.?)[ -]old,? {_PERSON}|[ -]?y[./]? ?o[mf]?\b|\s?岁)"
    r"|(?:\baged?|年龄) ?:? ?(?P<stated>\d{1,3})\b"
    rf"|\d[ -]?(?:month|mo|week|wk|day)s?\.?[ -]old,? {_PERSON}"
)
_ELSEWHERE = "The report is about another part of the body than the brain"
_OBSERVED = ("findings", "impression")
_BRAIN_ALONE = ("glioma", "midline shift", "hydrocephalus")
_VERDICTS = ("metastasis", "extra_axial_tumour", "mimic", "stroke")
_RIVALS = {
    "stroke": "a stroke",
    "bleed": "a haemorrhage",
    "mimic": "a lesion that is not a tumour, such as an abscess or demyelination",
    "vascular": "an aneurysm or an occluded vessel",
}


def require_population(population: Population, text: str | None, age: float | None) -> None:
    """Raise NotApplicable if the task is not for this case, and UnfitInput if the report cannot be read."""
    if population != "untreated_mass":
        return
    if age is not None and age < ADULT_AGE:
        raise NotApplicable(f"The patient is under {ADULT_AGE}; {_PREMISE}.")
    if not text or not any(character.isalpha() for character in text):
        raise NotApplicable(f"There is no report to show what the study holds; {_PREMISE}.")
    require_known_language(text)
    if age is None and _states_a_minor(text):
        raise NotApplicable(f"The report gives an age under {ADULT_AGE}; {_PREMISE}.")
    if reason := _why_not(text):
        raise NotApplicable(f"{reason}; {_PREMISE}.")


def _states_a_minor(text: str) -> bool:
    """By the first age in the report: later ones are often a relative's, or the age at some past event."""
    found = _AGE.search(re.sub(r"\b(?:at|since|from) (?:the )?age", "", plain(text).lower()))
    return found is not None and int(found["years"] or found["stated"] or 0) < ADULT_AGE


def _names(mass: Statement) -> set[str]:
    return {place.term.name for place in mass.places if place.term}


def _is_extra_axial(mass: Statement) -> bool:
    names = _names(mass)
    if names & {"extra-axial", "intra-axial"}:
        return "intra-axial" not in names
    first = next((place.term for place in mass.places if place.term), None)
    return first is not None and first.group in ("extra_axial", "vessel") and not (mass.repeats and mass.trigger)


def _is_of_brain(one: Statement) -> bool:
    terms = [place.term for place in one.places if place.term and not place.term.anywhere]
    return one.term.name in _BRAIN_ALONE or any(term.group in ("parenchyma", "ventricle", "cavity") for term in terms)


def _is_territorial(lesion: Statement) -> bool:
    return any(name.endswith("territory") for name in _names(lesion))


def _masses(seen: Sequence[Statement]) -> list[Statement]:
    """What the report affirms that could be a tumour. A mere lesion needs the signs of one."""
    signs = {one.term.name for one in seen if one.term.group == "tumour_sign"}
    expands = signs & {"infiltration", "mass effect"} or ("enhancement" in signs and signs & {"oedema", "necrosis"})
    several = any(one.several and one.term.name == "lesion" and not one.further for one in seen)
    return [
        one
        for one in seen
        if one.term.group in ("mass", "intra_axial_tumour")
        or (one.term.name == "lesion" and len(signs) + ((one.size_mm or 0) >= 10 and not several) >= 2)
        or (one.term.group == "lesion" and expands and one.lies_in("parenchyma") and not _is_territorial(one))
    ]


def _rival(seen: Sequence[Statement], masses: Sequence[Statement]) -> str | None:
    """What the report takes the lesion for, if not a tumour."""
    rivals = [
        one
        for one in seen
        if one.term.group in _RIVALS
        and not (one.assertion.historical or one.further)
        and (one.term.group != "vascular" or one.term.name in ("aneurysm", "occlusion"))
    ]
    beside_mass: set[Passage] = {mass.passage for mass in masses}
    called_mass = any(mass.term.group == "mass" for mass in masses)
    concluded = any(mass.term.group == "mass" and mass.passage.section == "impression" for mass in masses)
    for one in rivals:
        last_word = one.passage.section == "impression" or one.passage.in_addendum
        # Tumours bleed, and their scans have artefacts, so these count only as the verdict.
        incidental = one.term.group == "bleed" or one.term.name == "artefact"
        explains = one.assertion.diagnosis and (one.passage in beside_mass or one.passage.in_addendum)
        firm_beside = one.passage in beside_mass and not one.assertion.uncertain
        explains = explains or (one.term.group == "mimic" and (last_word or firm_beside) and not incidental)
        if explains and (last_word or not incidental):
            return _RIVALS[one.term.group]
        if one.term.name == "artefact":
            continue
        if one.passage.section == "impression" and not concluded and one.passage not in beside_mass:
            return _RIVALS[one.term.group]
        if not called_mass and (one.term.name != "haemorrhage" or not any(mass.size_mm for mass in masses)):
            return _RIVALS[one.term.group]
    return None


def _is_metastatic(found: Sequence[Statement], masses: Sequence[Statement], named: bool) -> bool:
    """Known metastases anywhere. With no glioma or lymphoma offered, also suspected ones in the brain, and several
    masses in a patient with cancer."""
    has_cancer = any(one.term.group == "cancer" and one.affirmed for one in found)
    if has_cancer and not named and any(mass.several for mass in masses):
        return True
    return any(
        not one.assertion.uncertain or not (named or one.outside or one.passage.section not in _OBSERVED)
        for one in found
        if one.term.group == "metastasis" and one.affirmed
    )


def _antecedent(found: Sequence[Statement], masses: Sequence[Statement]) -> Statement | None:
    """What a mass with no place of its own refers to: the first mass, or else lesion, that has one."""
    placed = [
        one
        for one in found
        if one.affirmed and one.passage.section in _OBSERVED and not one.further and _names(one) - {"cranial cavity"}
    ]
    others = [one for group in ("mass", "lesion") for one in placed if one.term.group == group]
    tumours = {id(mass) for mass in masses}
    return next((one for one in placed if id(one) in tumours), next(iter(others), None))


def _lies_outside_the_brain(stated: Sequence[Statement], masses: Sequence[Statement], first: Statement | None) -> bool:
    evidence = [mass for mass in masses if _is_extra_axial(mass) and not mass.further and "extra-axial" in _names(mass)]
    evidence += [one for one in stated if one.term.group == "extra_axial_tumour" and not one.further]
    in_ventricle = first and first.lies_in("ventricle") and not any(one.lies_in("parenchyma") for one in stated)
    if first and (in_ventricle or _is_extra_axial(first)):
        evidence.append(first)
    said_inside = any("intra-axial" in _names(mass) for mass in masses)
    return any(one.passage.in_addendum or not said_inside for one in evidence)


@functools.lru_cache(1)  # Each of a model's tasks asks in turn.
def _why_not(text: str) -> str | None:
    found = statements(passages(text))
    head = [one for one in found if not one.outside]
    stated = [one for one in head if one.affirmed]
    seen = [one for one in stated if one.passage.section in _OBSERVED]
    masses = _masses(seen)
    inside = [mass for mass in masses if not _is_extra_axial(mass)]
    # Where the report offers a glioma or a lymphoma, its other diagnoses are alternatives, unless an addendum's.
    overruled = any(one.passage.in_addendum and not one.further and one.term.group in _VERDICTS for one in stated)
    named = any(
        mass.term.group == "intra_axial_tumour" and (mass.passage.in_addendum or not overruled) for mass in masses
    )

    # Even to look for a recurrence implies that there was treatment.
    if any(one.term.group == "treatment" and (one.affirmed or one.term.name == "recurrence") for one in head):
        return "The report describes surgery or other treatment of the brain"
    if _is_metastatic(found, masses, named):
        return "The report describes metastatic disease"
    first = _antecedent(found, masses)
    if inside and first and first.outside and not any(map(_is_of_brain, (first, *inside))):
        return _ELSEWHERE
    if not named and _lies_outside_the_brain(stated, masses, first):
        return "The report describes a meningioma or another extra-axial mass"
    if not named and (rival := _rival(stated if overruled else seen, inside)):
        return f"The report describes {rival}"
    if inside:
        return None if any(map(_is_of_brain, head)) else "The report does not place its mass in the brain"
    if any(one.term.group in ("mass", "intra_axial_tumour") and one.assertion.negated for one in head):
        return "The report says that there is no mass in the brain"
    if found and not head:
        return _ELSEWHERE
    return "The report describes no intra-axial mass"

"""Whether a case is in a task's population. Reasons are shown and logged, so they quote nothing of the report."""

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
_PERSON = r"(?:[\w-]+ ){0,2}?(?:boy|girl|child|infant|baby|male|female|man|woman|patient|with|m|f)\b"
_AGE = re.compile(
    rf"(?<![\d.])(?P<years>\d{{1,3}})(?:[ -]?(?:years?|yrs?)[ -]old,? {_PERSON}| ?y/?o|\s?岁)"
    r"|(?:\bage|年龄) ?:? ?(?P<stated>\d{1,3})\b"
    rf"|\d[ -]?(?:month|week|day)s?[ -]old,? {_PERSON}"
)
_OBSERVED = ("findings", "impression")
_VERDICTS = ("metastasis", "extra_axial_tumour", "mimic", "stroke")
_RIVALS = {
    "stroke": "a stroke",
    "bleed": "a haemorrhage",
    "mimic": "a lesion that is not a tumour, such as an abscess or demyelination",
    "vascular": "an aneurysm",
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
    if reason := _why_not(statements(passages(text))):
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


def _masses(seen: Sequence[Statement]) -> list[Statement]:
    """What the report affirms that could be a tumour. A mere lesion needs the signs of one."""
    signs = {one.term.name for one in seen if one.term.group == "tumour_sign"}
    expands = signs & {"infiltration", "mass effect"} or ("enhancement" in signs and signs & {"oedema", "necrosis"})
    return [
        one
        for one in seen
        if one.term.group in ("mass", "intra_axial_tumour")
        or (one.term.name == "lesion" and len(signs) + ((one.size_mm or 0) >= 10) >= 2)
        or (one.term.group == "lesion" and expands and one.lies_in("parenchyma"))
    ]


def _rival(seen: Sequence[Statement], masses: Sequence[Statement]) -> str | None:
    """What the report takes the lesion for, if not a tumour."""
    rivals = [
        one
        for one in seen
        if one.term.group in _RIVALS
        and not (one.assertion.historical or one.further)
        and (one.term.group != "vascular" or one.term.name == "aneurysm")
    ]
    beside_mass: set[Passage] = {mass.passage for mass in masses}
    called_mass = any(mass.term.group == "mass" for mass in masses)
    concluded = any(mass.term.group == "mass" and mass.passage.section == "impression" for mass in masses)
    for one in rivals:
        last_word = one.passage.section == "impression" or one.passage.in_addendum
        # Tumours bleed, and their scans have artefacts, so these count only as the verdict.
        incidental = one.term.group == "bleed" or one.term.name == "artefact"
        explains = one.assertion.diagnosis and (one.passage in beside_mass or one.passage.in_addendum)
        explains = explains or (one.term.group == "mimic" and last_word and not incidental)
        if explains and (last_word or not incidental):
            return _RIVALS[one.term.group]
        if one.term.name == "artefact":
            continue
        if one.passage.section == "impression" and not concluded and one.passage not in beside_mass:
            return _RIVALS[one.term.group]
        if not called_mass and (one.term.name != "haemorrhage" or not any(mass.size_mm for mass in masses)):
            return _RIVALS[one.term.group]
    return None


def _is_metastatic(found: Sequence[Statement], named: bool) -> bool:
    """Known metastases anywhere, or suspected ones in the brain with no glioma or lymphoma offered beside them."""
    return any(
        not one.assertion.uncertain or not (named or one.outside or one.passage.section not in _OBSERVED)
        for one in found
        if one.term.group == "metastasis" and one.affirmed
    )


def _lies_outside_the_brain(stated: Sequence[Statement], masses: Sequence[Statement]) -> bool:
    outer = [mass for mass in masses if _is_extra_axial(mass) and not mass.further]
    first_placed = next((mass for mass in masses if _names(mass)), None)
    evidence = [mass for mass in outer if mass is first_placed or "extra-axial" in _names(mass)]
    evidence += [one for one in stated if one.term.group == "extra_axial_tumour" and not one.further]
    if first_placed and first_placed.lies_in("ventricle") and not any(one.lies_in("parenchyma") for one in stated):
        evidence.append(first_placed)
    said_inside = any("intra-axial" in _names(mass) for mass in masses)
    return any(one.passage.in_addendum or not said_inside for one in evidence)


def _why_not(found: Sequence[Statement]) -> str | None:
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
    if _is_metastatic(found, named):
        return "The report describes metastatic disease"
    if not named and _lies_outside_the_brain(stated, masses):
        return "The report describes a meningioma or another extra-axial mass"
    if not named and (rival := _rival(stated if overruled else seen, inside)):
        return f"The report describes {rival}"
    if inside:
        return None
    if any(one.term.group in ("mass", "intra_axial_tumour") and one.assertion.negated for one in head):
        return "The report says that there is no mass in the brain"
    if found and not head:
        return "The report is about another part of the body than the brain"
    return "The report describes no intra-axial mass"

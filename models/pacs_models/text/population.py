"""Whether a case is in a task's population."""

from pacs_models.errors import NotApplicable, UnfitInput
from pacs_models.tasks import Population
from pacs_models.text.concepts import extract
from pacs_models.text.language import language_of


def require_population(population: Population, text: str | None, age: float | None) -> None:
    if population != "untreated_mass":
        return
    if age is not None and age < 18:
        raise NotApplicable("The patient is under 18, and the task is for adults.")
    if not text or not text.strip():
        raise NotApplicable("There is no report to show that the study has an untreated intra-axial mass.")
    if language_of(text) == "other":
        raise UnfitInput("The report's language is neither English nor Chinese.")
    if not any(concept.finding == "mass" and not concept.negated for concept in extract(text)):
        raise NotApplicable("The report describes no intra-axial mass.")

"""The concepts of a report, by the lexicons."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from pacs_models.text.concept import Concept
from pacs_models.text.linking import statements
from pacs_models.text.places import Place
from pacs_models.text.sections import passages
from pacs_models.text.statement import MASSES, Statement

__all__ = ["Concept", "concepts_of", "extract"]


def _concepts(statement: Statement) -> Iterator[Concept]:
    places = [place for place in statement.places if not place.outside]
    exact = [place for place in places if place.term and not place.term.vague]
    for place in exact or places or [Place(None, None)]:
        yield Concept(
            finding=statement.term.name,
            anatomy=place.term.name if place.term else None,
            side=place.side,
            negated=statement.assertion.negated,
            uncertain=statement.assertion.uncertain,
            size_mm=statement.size_mm,
            sentence=statement.passage.text,
            section="addendum" if statement.passage.in_addendum else statement.passage.section,
            kind=statement.term.kind,
            trigger=statement.trigger,
            historical=statement.assertion.historical,
        )


def concepts_of(found: Iterable[Statement]) -> list[Concept]:
    """The brain's concepts among these statements, each once, in the report's order."""
    concepts: dict[tuple[str, bool], Concept] = {}
    last_mass: list[tuple[str, bool]] = []
    for statement in found:
        if statement.outside or statement.passage.section not in ("findings", "impression"):
            continue
        if statement.further and statement.assertion.negated:
            continue
        is_mass = statement.term.group in MASSES and statement.affirmed
        if is_mass and statement.repeats and last_mass and not any(place.side for place in statement.places):
            for key in last_mass:  # "The lesion measures 3 cm" is the mass of the sentence before.
                concepts[key] = replace(concepts[key], size_mm=concepts[key].size_mm or statement.size_mm)
            continue
        keys = []
        for concept in _concepts(statement):
            keys.append(key := (concept.key, concept.uncertain))
            first = concepts.setdefault(key, concept)
            if not first.size_mm and first.size_mm != concept.size_mm:
                concepts[key] = replace(first, size_mm=concept.size_mm)
        if is_mass and statement.term.group in ("mass", "lesion"):
            last_mass = keys
    return list(concepts.values())


def extract(text: str) -> list[Concept]:
    """What the findings, the impression and any addendum say of the brain. The history is not read."""
    return concepts_of(statements(passages(text)))

"""The commonest brain concepts of a set of reports, and what one report says of each."""

import math
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from pacs_models.errors import InputError
from pacs_models.schema import Schema, explain
from pacs_models.text.concepts import Concept, extract

FILE = "concepts.json"

Term = tuple[str, str | None, str | None]  # finding, anatomy and side, all from the lexicon


def _terms(concept: Concept) -> list[Term]:
    sides = ("left", "right") if concept.side == "bilateral" else (concept.side,)
    return [(concept.finding, concept.anatomy, side) for side in sides]


def _covers(general: Term, particular: Term) -> bool:
    return all(part in (None, other) for part, other in zip(general, particular, strict=True))


def _certain(text: str) -> list[Concept]:
    return [concept for concept in extract(text) if not concept.uncertain]


class Vocabulary(Schema):
    format: Literal[1] = 1
    terms: tuple[Term, ...] = ()

    @classmethod
    def of(cls, texts: Iterable[str], size: int) -> "Vocabulary":
        counts = Counter(
            term for text in texts for term in {term for concept in _certain(text) for term in _terms(concept)}
        )
        return cls(terms=tuple(sorted(counts, key=lambda term: (-counts[term], str(term)))[:size]))

    def targets(self, text: str) -> list[float]:
        """1 where the report affirms a term or a case of it, 0 where it denies it or all of its kind, else NaN."""
        concepts = _certain(text)
        affirmed = [term for concept in concepts if not concept.negated for term in _terms(concept)]
        denied = [term for concept in concepts if concept.negated for term in _terms(concept)]

        def target(term: Term) -> float:
            if any(_covers(term, said) for said in affirmed):
                return 1.0
            return 0.0 if any(_covers(said, term) for said in denied) else math.nan

        return [target(term) for term in self.terms]

    def write(self, folder: Path) -> None:
        (folder / FILE).write_text(self.model_dump_json(), encoding="utf-8")

    @classmethod
    def read(cls, folder: Path) -> "Vocabulary":
        try:
            return cls.model_validate_json((folder / FILE).read_bytes())
        except OSError as error:
            raise InputError(f"{folder / FILE}: {error.strerror}") from error
        except ValidationError as error:
            raise explain(error, folder / FILE) from error

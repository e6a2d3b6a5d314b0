"""What a sentence says of one finding, before concepts are chosen from it or the gate weighs it."""

from dataclasses import dataclass

from pacs_models.text.assertion import Assertion
from pacs_models.text.lexicon import Term
from pacs_models.text.places import Place
from pacs_models.text.sections import Passage

MASSES = ("mass", "lesion", "intra_axial_tumour", "extra_axial_tumour", "metastasis")


@dataclass(frozen=True)
class Statement:
    """One mention of a finding or device, in any section and any part of the body."""

    term: Term
    places: tuple[Place, ...]
    assertion: Assertion
    passage: Passage
    size_mm: float | None = None
    trigger: str | None = None
    outside: bool = False  # not of the brain
    further: bool = False  # "no other lesion", "an incidental meningioma"
    repeats: bool = False  # "the lesion", of one already described
    several: bool = False  # "multiple lesions"

    @property
    def affirmed(self) -> bool:
        return not self.assertion.negated and not self.assertion.remote

    def lies_in(self, *groups: str) -> bool:
        return any(place.term and place.term.group in groups for place in self.places)

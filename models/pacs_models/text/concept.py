"""One thing that a report says of the head. Both extractors give these."""

from dataclasses import dataclass

from pacs_models.tasks import Code
from pacs_models.text.lexicon import term_named
from pacs_models.text.places import Laterality

__all__ = ["Concept", "Laterality"]


@dataclass(frozen=True)
class Concept:
    finding: str  # a name from the lexicon, in English whatever the report's language: "mass", "occlusion"
    anatomy: str | None = None  # likewise: "frontal lobe", "M1"
    side: Laterality | None = None
    negated: bool = False
    uncertain: bool = False
    size_mm: float | None = None  # the largest dimension
    sentence: str = ""  # in the report's words
    section: str = "findings"  # or "impression" or "addendum"
    kind: str = "finding"  # or "device"
    trigger: str | None = None  # the word that places the finding: "in", "along"
    historical: bool = False  # "an old infarct"

    @property
    def key(self) -> str:
        """A stable name for a vocabulary, such as `occlusion|M1|left` or `no haemorrhage||`."""
        return f"{'no ' if self.negated else ''}{self.finding}|{self.anatomy or ''}|{self.side or ''}"

    @property
    def finding_code(self) -> Code:
        return term_named(self.finding).code

    @property
    def anatomy_code(self) -> Code | None:
        return term_named(self.anatomy).code if self.anatomy else None

    def row(self) -> dict[str, object]:
        """The keys that `inspect --json` promises, and the size."""
        return {key: getattr(self, key) for key in ("finding", "anatomy", "side", "negated", "uncertain", "size_mm")}

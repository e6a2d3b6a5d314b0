"""One thing that a report says of the head. Both extractors give these."""

from dataclasses import dataclass
from typing import Literal

from pacs_models.tasks import Code

Laterality = Literal["left", "right", "bilateral"]  # the patient's


def _code(name: str) -> Code:
    return Code(value=name.upper().replace(" ", "-")[:16], scheme="99PACSBRIDGE", meaning=name)


@dataclass(frozen=True)
class Concept:
    finding: str  # a name from the lexicon, in English whatever the report's language: "mass", "occlusion"
    anatomy: str | None = None  # likewise: "frontal lobe", "M1"
    side: Laterality | None = None
    negated: bool = False
    uncertain: bool = False
    size_mm: float | None = None  # the largest dimension
    sentence: str = ""  # as the report has it
    section: str = "findings"
    kind: str = "finding"  # or "device"
    trigger: str | None = None  # the word that places the finding: "in", "along"

    @property
    def key(self) -> str:
        """A stable name for a vocabulary, such as `occlusion|M1|left` or `no haemorrhage||`."""
        return f"{'no ' if self.negated else ''}{self.finding}|{self.anatomy or ''}|{self.side or ''}"

    @property
    def finding_code(self) -> Code:
        return _code(self.finding)

    @property
    def anatomy_code(self) -> Code | None:
        return _code(self.anatomy) if self.anatomy else None

    def row(self) -> dict[str, object]:
        """The keys that `inspect --json` promises, and the size."""
        return {key: getattr(self, key) for key in ("finding", "anatomy", "side", "negated", "uncertain", "size_mm")}

"""What the application is asked beside the images, and what it answers."""

from datetime import datetime
from pathlib import Path
from typing import Literal

from pydantic import Field, field_validator

from pacs_models.finding import Finding
from pacs_models.roles import Role
from pacs_models.schema import Schema
from pacs_models.tasks import Code

REQUEST = "request.json"  # in the input folder of a MAP
OUTCOME = "outcome.json"  # in the output folder


class RoleRule(Schema):
    """A site's word on series whose description matches a regular expression. No role means never use them."""

    description: str
    role: Role | None = None


class SourceReport(Schema):
    text: str
    accession: str = ""
    status: str = "final"
    reported_at: datetime | None = None


class SrStyle(Schema):
    """What a destination's viewer needs of an SR."""

    title: Code | None = None  # by default one that OHIF shows as text
    sop_class: Literal["comprehensive_3d", "comprehensive", "enhanced"] = "comprehensive_3d"
    summary_image: bool = True
    segmentation: bool = True  # the SEG, which not every PACS stores


class ResultRequest(Schema):
    """One result to write, for one destination."""

    folder: str = "."  # within the output folder
    style: SrStyle = SrStyle()
    version: int = Field(default=1, ge=1, le=100_000)
    predecessor: Path | None = None  # the SR that this one supersedes

    @field_validator("folder")
    @classmethod
    def _stays_within(cls, folder: str) -> str:
        if Path(folder).is_absolute() or ".." in Path(folder).parts:
            raise ValueError("must lie within the output folder")
        return folder


class Request(Schema):
    """A result is written when there is a finding to state, or a predecessor that no longer holds."""

    format: Literal[1] = 1
    route: str = ""  # names the result's series
    report: SourceReport | None = None  # with none, report models give no finding at all
    order: str = ""  # the ordered procedure, in words
    role_rules: tuple[RoleRule, ...] = ()
    # Series UID to the reason why it may be incomplete; such a series is unfit.
    unfinished: dict[str, str] = Field(default_factory=dict)
    concepts: bool = False  # also state the report's concepts, coded
    note: str = ""  # why this version exists, as in "The report was withdrawn."; stated first in the result
    withdraw: bool = False  # analyse nothing: each result only retracts its predecessor, under the same patient
    results: tuple[ResultRequest, ...] = (ResultRequest(),)
    cache: Path | None = None  # a folder of this case's own, where image findings are kept for the next version
    patient_id: str = ""  # the ID to file under, where a study holds several of one person; else it is refused

    @field_validator("results")
    @classmethod
    def _lie_apart(cls, results: tuple[ResultRequest, ...]) -> tuple[ResultRequest, ...]:
        if len({Path(result.folder) for result in results}) < len(results):
            raise ValueError("each needs a folder of its own")
        return results


class WrittenResult(Schema):
    folder: str
    files: tuple[str, ...]  # within `folder`, in the order of sending; the SR is the last
    sentences: tuple[str, ...]  # the SR's text items, for an HL7 destination and the console


class Outcome(Schema):
    format: Literal[1] = 1
    findings: tuple[Finding, ...] = ()  # abstentions too
    results: tuple[WrittenResult, ...] = ()
    demo: bool = False  # a demo model took part
    tumour_ml: float | None = None  # where a segmenter found one
    synthesised: tuple[Role, ...] = ()  # contrasts that a model read, though the study lacks them
    left_out: dict[Role, str] = Field(default_factory=dict)  # unfit series that a model did without, and why
    seconds: dict[str, float] = Field(default_factory=dict)  # by stage

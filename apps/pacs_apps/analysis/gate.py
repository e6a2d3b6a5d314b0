"""What the segmenter's finding means for the tumour tasks."""

from pacs_apps.results.content import Answer
from pacs_models.aids import NO_TUMOUR, NOTHING_SHOWS_A_MASS
from pacs_models.card import Head
from pacs_models.finding import Finding
from pacs_models.tasks import Code, Outcome, Task

# A segmenter has no head. With this one it is planned, refused and cached as a tumour classifier is.
SEGMENTATION = Head(
    task=Task(
        name="segmentation",
        title="Tumour outline",
        positive=Outcome(label="tumour", text="tumour", code=Code(value="108369006", scheme="SCT", meaning="Neoplasm")),
        negative=Outcome(label="none", text=NO_TUMOUR, code=Code(value="272519000", scheme="SCT", meaning="Absent")),
        site=Code(value="12738006", scheme="SCT", meaning="Brain"),
        population="untreated_mass",
    )
)


def why_no_tumour_task(segmentation: Finding, report: str | None) -> str | None:
    """A segmenter that could not look rules nothing out, but then only a report can show that there is a mass."""
    if segmentation.reason == NO_TUMOUR:
        return NO_TUMOUR
    if segmentation.abstention == "not_analysed" and not report:
        return f"{NOTHING_SHOWS_A_MASS} {segmentation.reason}"
    return None


def gated(answer: Answer, reason: str | None) -> Answer:
    """A task that the report has already ruled out keeps that reason."""
    if reason and answer.task.population == "untreated_mass" and answer.applies:
        return Answer(answer.card, answer.head, answer.card.abstain(answer.head, "not_applicable", reason))
    return answer

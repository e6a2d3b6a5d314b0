"""From the versions of a report, in whatever order they came, to the text that holds now."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from pacs_bridge.archive import digest
from pacs_hl7.messages import Report, ReportStatus
from pacs_models.text.sections import split_sections

WITHDRAWALS = {
    ReportStatus.CANCELLED: "The report was cancelled.",
    ReportStatus.WRONG_PATIENT: "The report was withdrawn as another patient's.",
}
# Many systems stamp every version with one time. Such versions follow the life of a report.
LIFE = list(ReportStatus)


@dataclass(frozen=True)
class Standing:
    text: str = ""  # empty while no report holds
    status: ReportStatus | None = None
    reported_at: datetime | None = None

    @property
    def signed(self) -> bool:
        return bool(self.text) and self.status is not ReportStatus.PRELIMINARY

    @property
    def digest(self) -> str:
        return digest(self.text, self.signed) if self.text else ""

    @property
    def withdrawal(self) -> str:
        return WITHDRAWALS.get(self.status, "") if self.status else ""


def standing(versions: Iterable[Report]) -> Standing:
    """`versions` are in order of arrival, and each has a time."""
    now = Standing()
    for version in sorted(versions, key=lambda each: (each.reported_at, LIFE.index(each.status))):
        if (text := _text_after(version, now)) is not None:
            adds_to_a_draft = version.status is ReportStatus.ADDENDUM and text != version.text and not now.signed
            now = Standing(text, now.status if adds_to_a_draft else version.status, version.reported_at)
    return now


def _text_after(version: Report, before: Standing) -> str | None:
    """None where the version changes nothing."""
    if version.status in WITHDRAWALS:
        return ""
    if version.status is ReportStatus.PRELIMINARY:
        return None if before.signed else version.text or None
    if version.status is ReportStatus.ADDENDUM:
        return _with_addendum(before.text, version.text)
    return version.text or before.text or None


def _with_addendum(report: str, addendum: str) -> str | None:
    sections = split_sections(addendum)
    repeats_report = bool(sections.addendum and sections.findings)
    if repeats_report or (report and _squeezed(report) in _squeezed(addendum)):
        return addendum
    if not report or _squeezed(addendum) in _squeezed(report):
        return None
    return f"{report}\n\n{addendum}" if sections.addendum else f"{report}\n\nADDENDUM:\n{addendum}"


def _squeezed(text: str) -> str:
    return "".join(text.split())

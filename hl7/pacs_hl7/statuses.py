"""The status of a report, from all the places that may state it. Where they differ, the more cautious one holds."""

from collections.abc import Sequence

from pacs_hl7.messages import ReportStatus
from pacs_hl7.profile import Profile
from pacs_hl7.segments import Group

# Tables 0123 (OBR-25), 0085 (OBX-11) and 0271 (TXA-17), and the words that real feeds send. Anything else is
# preliminary. That includes A, which means partial and not addendum.
_CODES = {
    ReportStatus.FINAL: "F,U,AU,LA,FINAL,FINALIZED,FINALISED,FINAL RESULT,SIGNED,VERIFIED",
    ReportStatus.CORRECTED: "C,CORRECTED,CORRECTION,AMENDED,EDITED,EDITED RESULT - FINAL",
    ReportStatus.ADDENDUM: "B,ADDENDUM,ADDENDED,APPENDED",
    ReportStatus.CANCELLED: "X,D,CA,CANCELLED,CANCELED,DELETED,RETRACTED,WITHDRAWN",
    ReportStatus.WRONG_PATIENT: "W,WRONG PATIENT",
}
_STATUSES = {code: status for status, codes in _CODES.items() for code in codes.split(",")}
_DOCUMENT_EVENTS = {
    **dict.fromkeys(("T05", "T06"), ReportStatus.ADDENDUM),
    **dict.fromkeys(("T07", "T08", "T09", "T10"), ReportStatus.CORRECTED),
}
_MOST_CAUTIOUS_FIRST = (
    ReportStatus.WRONG_PATIENT,
    ReportStatus.CANCELLED,
    ReportStatus.PRELIMINARY,
    ReportStatus.ADDENDUM,
    ReportStatus.CORRECTED,
    ReportStatus.FINAL,
)
WITHDRAWN = _MOST_CAUTIOUS_FIRST[:2]
ORDER_CANCELLED = {"CA", "CR", "OC", "DC", "DR", "OD"}  # ORC-1 and ORC-5


def status_of(code: str, profile: Profile) -> ReportStatus:
    return profile.statuses.get(code) or _STATUSES.get(code, ReportStatus.PRELIMINARY)


def report_status(group: Group, event: str, line_codes: Sequence[str], profile: Profile) -> ReportStatus:
    stated = {status_of(code.upper(), profile) for code in group.values("OBR-25", "TXA-17")}
    lines = {status_of(code, profile) for code in set(line_codes) if code}
    if ReportStatus.CANCELLED in lines and (len(lines) > 1 or "" in line_codes):
        # Some lines are deleted and others stand: an edit, which says nothing of whether the report is signed.
        lines.remove(ReportStatus.CANCELLED)
        lines |= {ReportStatus.CORRECTED} if lines | stated else set()
    stated |= lines
    if event == "T11" or group.first("TXA-19") == "CA" or group.first("ORC-1") in ORDER_CANCELLED:
        stated.add(ReportStatus.CANCELLED)
    if not stated:
        # ORC-5 has codes of its own for the order, but some feeds put the report's status there as a word.
        word = group.first("ORC-5").upper()
        spoken = len(word) > 2 or word == "CA" or word in profile.statuses
        stated.add(status_of(word, profile) if spoken else ReportStatus(profile.missing_status))
    stated.add(_DOCUMENT_EVENTS.get(event, ReportStatus.FINAL))
    return min(stated, key=_MOST_CAUTIOUS_FIRST.index)

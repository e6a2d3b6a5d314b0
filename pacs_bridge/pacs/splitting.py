"""Every match of a study query, from a PACS that caps its answers and may not say so.

An answer smaller than another from the same PACS cannot have met the cap. Any other is asked for again in three
parts: before, at and after the median day of its rows, or within one day their median second.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import date, time
from statistics import median_low

from pacs_apps.dates import dicom_date
from pacs_bridge.pacs.answers import Answer, Refused, Row, second

FIRST_DAY, LAST_DAY = date.min.toordinal(), date.max.toordinal()
DAY = range(24 * 3600)


@dataclass(frozen=True)
class Window:
    days: range  # ordinals
    seconds: range = DAY

    @classmethod
    def between(cls, first: date | None, last: date | None) -> "Window":
        return cls(range((first or date.min).toordinal(), (last or date.max).toordinal() + 1))

    def keys(self) -> Row:
        first, last = (
            "" if ordinal in (FIRST_DAY, LAST_DAY) else date.fromordinal(ordinal).isoformat().replace("-", "")
            for ordinal in (self.days[0], self.days[-1])
        )
        # Neighbours share their border second, so that neither 1010 nor 101009.5 can fall between them.
        start, stop = (
            f"{time(at // 3600, at // 60 % 60, at % 60):%H%M%S}" if at % len(DAY) else ""
            for at in (self.seconds.start, self.seconds.stop)
        )
        ranges = {"StudyDate": (first, last), "StudyTime": (start, stop)}
        return {key: low if low == high else f"{low}-{high}" for key, (low, high) in ranges.items() if low or high}

    def marks(self, rows: list[Row]) -> list[int | None]:
        """Where each row lies on the axis along which this window splits."""
        if len(self.days) == 1:
            return [second(row.get("StudyTime", "")) for row in rows]
        return [when.toordinal() if (when := dicom_date(row.get("StudyDate", ""))) else None for row in rows]

    def split(self, rows: list[Row]) -> list["Window"]:
        """Nothing when it cannot narrow, or the rows show that the PACS ignores the range."""
        by_day = len(self.days) > 1
        axis = self.days if by_day else self.seconds
        marks = [mark for mark in self.marks(rows) if mark is not None]
        if len(axis) == 1 or (rows and not marks) or any(not axis.start <= mark <= axis.stop for mark in marks):
            return []
        middle = min(median_low(marks) - axis.start, len(axis) - 1) if marks else len(axis) // 2
        parts = (axis[:middle], axis[middle : middle + 1], axis[middle + 1 :])
        return [Window(part) if by_day else replace(self, seconds=part) for part in parts if part]


def every_match(ask: Callable[[Row], Answer], whole: Window) -> Iterator[Row]:
    """Each row once. A study that the PACS files under two patient IDs is two rows."""
    seen: set[tuple[str, str]] = set()
    largest = 2  # a single match is taken at its word
    proven_cap = 0
    doubts: list[tuple[Window, int]] = []  # answers that splitting could not confirm, and their sizes
    pending = [(whole, 0)]
    while pending:
        window, parent_size = pending.pop()
        answer = ask(window.keys())
        size = len(answer.rows)
        for row in answer.rows:
            if (key := (row.get("StudyInstanceUID", ""), row.get("PatientID", ""))) not in seen:
                seen.add(key)
                proven_cap = max(proven_cap, parent_size)
                yield row
        largest = max(largest, size)
        if answer.capped or size == largest:
            parts = window.split(answer.rows)
            pending += [(part, size) for part in reversed(parts)]
            if not parts or None in window.marks(answer.rows):  # no range finds a study that has no date or time
                doubts.append((window, -1 if answer.capped else size))
    for window, size in doubts:
        if size == -1 or size == proven_cap == largest:
            raise Refused(
                f"the PACS caps its answers, and the studies of {window.keys().get('StudyDate', 'all dates')} cannot "
                "be told apart by date and time: raise its limit on query results"
            )

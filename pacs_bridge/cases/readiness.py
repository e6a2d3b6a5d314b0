"""Are the series that a route needs all here?"""

from collections.abc import Sequence
from dataclasses import dataclass, field

from pacs_apps.series import Choice, Series
from pacs_apps.volumes import defect
from pacs_bridge.archive import digest
from pacs_bridge.cases.facts import Count
from pacs_bridge.records.tables import Carriage, Transfer
from pacs_models.roles import Role

# How long a route with a source waits for the PACS to confirm a series that looks whole.
COUNT_WAIT_SECONDS = 10


@dataclass(frozen=True)
class Readiness:
    settling_until: float = 0  # a series has only just come, or is yet to be counted against the PACS
    lacking: tuple[str, ...] = ()  # what only more images can mend; the route waits for it until its deadline
    unfinished: dict[str, str] = field(default_factory=dict)  # by series UID
    fingerprint: str = ""


def readiness(
    needed: set[Role],
    choices: Sequence[Choice],
    transfers: Sequence[Transfer],
    counts: dict[str, Count] | None,
    quiet_seconds: float,
) -> Readiness:
    """`counts` is None for a route with no source. Series that were not chosen count too: whole, they may be."""
    candidates = [choice for choice in choices if choice.role in needed]
    chosen = {choice.role: choice.series for choice in candidates if choice.chosen}
    lacking = [f"no {role} series has come" for role in sorted(needed - set(chosen))]
    settling_until, unfinished = 0.0, {}
    for choice in candidates:
        series = choice.series
        own = [each for each in transfers if each.series_uid == series.uid]
        count = (counts or {}).get(series.uid)
        quiet_at = max((each.last_image_at for each in own), default=0) + quiet_seconds
        counted = count is not None and count.at >= quiet_at and count.here >= count.listed
        settling_until = max(settling_until, quiet_at + (0 if counts is None or counted else COUNT_WAIT_SECONDS))
        if not counted and (reason := _unfinished(own, count)):
            unfinished[series.uid] = reason
            if choice.chosen or any(each.carriage == Carriage.OPEN for each in own):
                lacking.append(f"series {series.number} is unfinished ({reason})")
        elif choice.chosen and choice.role and (fault := defect(series, choice.role)):
            lacking.append(f"series {series.number} is not whole ({fault})")
    inputs = sorted((role, _files(series), series.uid in unfinished) for role, series in chosen.items())
    return Readiness(settling_until, tuple(lacking), unfinished, digest(inputs))


def _unfinished(transfers: Sequence[Transfer], count: Count | None) -> str:
    if not transfers or any(each.carriage == Carriage.OPEN for each in transfers):
        return "it is still being sent"
    if count and count.here < count.listed:
        return f"{count.here} of the {count.listed} objects that the PACS lists have come"
    if transfers[-1].carriage == Carriage.ABORTED:
        return "its transfer was broken off"
    return ""


def _files(series: Series) -> str:
    return digest(sorted((path.name, path.stat().st_mtime_ns) for path in series.files))

"""What a route's latest analyses found, and how long they took."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session

from pacs_bridge.records.tables import Progress, Run

RUNS = 300
Answer = Literal["positive", "negative", "not_analysed", "not_applicable"]


class Question(NamedTuple):
    model: str
    version: str
    task: str


@dataclass
class Recent:
    # Newest first. A case counts once, by its last analysis.
    answers: dict[Question, list[Answer]] = field(default_factory=lambda: defaultdict(list))
    seconds: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))

    @property
    def stages(self) -> dict[str, dict[str, float]]:
        return {
            stage: {"median": _rank(times, 0.5), "p95": _rank(times, 0.95)} for stage, times in self.seconds.items()
        }


def recent(session: Session, route: str) -> Recent:
    # Only what narrows by the index is left to SQL, so that no planner reads all of a route's runs.
    latest = select(Run.case_id, Run.progress, Run.created_at, Run.finished_at, Run.outcome).where(Run.route == route)
    found, seen = Recent(), set()
    runs = session.execute(latest.order_by(Run.case_id.desc(), Run.id.desc()).limit(RUNS))
    for case_id, progress, created_at, finished_at, outcome in runs:
        if progress != Progress.DONE or not outcome or not finished_at or not outcome["findings"]:
            continue
        for stage, seconds in (*outcome["seconds"].items(), ("queued_to_analysed", finished_at - created_at)):
            found.seconds[stage].append(seconds)
        for finding in outcome["findings"]:
            question = Question(finding["model"], finding["model_version"], finding["task"])
            if (case_id, question) not in seen:
                seen.add((case_id, question))
                # A segmenter gives no probability: it finds a tumour or abstains.
                positive = (finding["probability"] or 0) >= (finding["threshold"] or 0)
                found.answers[question].append(finding["abstention"] or ("positive" if positive else "negative"))
    return found


def share(answers: Sequence[Answer], *kinds: Answer) -> float:
    return sum(answer in kinds for answer in answers) / len(answers) if answers else 0.0


def _rank(values: Sequence[float], fraction: float) -> float:
    return sorted(values)[math.ceil(fraction * len(values)) - 1]

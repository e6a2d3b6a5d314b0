"""What each image model can answer before any pixel is read."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from pacs_apps.analysis import cache
from pacs_apps.analysis.job import Job
from pacs_apps.analysis.study import Study
from pacs_apps.results.content import Answer, Picture
from pacs_apps.results.wording import ROLE_NAMES, closed
from pacs_apps.series import Series, meant_as_cta
from pacs_models.card import Head, ModelCard
from pacs_models.errors import NotApplicable, UnfitInput
from pacs_models.finding import Finding
from pacs_models.roles import Role
from pacs_models.text.population import require_population

if TYPE_CHECKING:
    from pacs_models.model import Model


@dataclass(frozen=True)
class Reading:
    """One image model's reading of the study. It is open until each head has a finding."""

    model: "Model"
    series: dict[Role, Series]
    findings: tuple[Finding, ...] = ()
    picture: Picture | None = None
    entry: Path | None = None  # in the cache

    @property
    def open_heads(self) -> list[Head]:
        settled = {finding.task for finding in self.findings}
        return [head for head in self.model.card.heads if head.task.name not in settled]

    @property
    def answers(self) -> list[Answer]:
        by_task = {finding.task: finding for finding in self.findings}
        return [Answer(self.model.card, head, by_task[head.task.name]) for head in self.model.card.heads]

    def answered(self, findings: tuple[Finding, ...], picture: Picture | None = None) -> "Reading":
        wanted = {head.task.name for head in self.open_heads}
        fresh = tuple(finding for finding in findings if finding.task in wanted)
        return replace(self, findings=self.findings + fresh, picture=picture) if fresh else self

    def unfit(self, cause: str) -> "Reading":
        return self.answered(tuple(self.model.card.abstain(head, "not_analysed", cause) for head in self.open_heads))


def plan(job: Job, study: Study) -> list[Reading]:
    return [_reading(job, study, model) for model in job.models_of("images")]


def _reading(job: Job, study: Study, model: "Model") -> Reading:
    card = model.card
    series = {role: study.roles[role] for role in card.roles if role in study.roles}
    abstentions = []
    for head in card.heads:
        try:
            _require_input(job, study, card, head)
        except NotApplicable as reason:
            abstentions.append(card.abstain(head, "not_applicable", str(reason)))
        except UnfitInput as cause:
            abstentions.append(card.abstain(head, "not_analysed", str(cause)))
    reading = Reading(model, series, tuple(abstentions))
    if not reading.open_heads or job.request.cache is None:
        return reading
    entry = job.request.cache / cache.entry_name(card, series)
    return replace(reading, entry=entry).answered(*cache.recall(entry))


def _require_input(job: Job, study: Study, card: ModelCard, head: Head) -> None:
    require_population(head.task.population, job.text, study.age)
    if study.subject is None:
        raise UnfitInput("No images were given.")
    unfinished = job.request.unfinished
    if not card.accepts(set(study.roles)):
        if "cta" in card.roles and not meant_as_cta(study.series, job.request.order):
            raise NotApplicable("The study is not a CT angiogram of the head.")
        missing = [role for role in card.roles if role not in study.roles]
        needed = [role for role in missing if role not in card.optional_roles] or missing
        lack = f"The study has no usable {' or '.join(ROLE_NAMES[role] for role in needed)} series."
        causes = dict.fromkeys(closed(unfinished[series.uid]) for series in study.series if series.uid in unfinished)
        raise UnfitInput(" ".join((lack, *causes)))
    for role in card.roles:
        if role in study.roles and study.roles[role].uid in unfinished:
            cause = closed(unfinished[study.roles[role].uid])
            raise UnfitInput(f"The {ROLE_NAMES[role]} series may be incomplete: {cause}")

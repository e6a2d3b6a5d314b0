"""What each image model can answer before any pixel is read."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from pacs_apps.analysis import cache
from pacs_apps.analysis.gate import SEGMENTATION, gated, why_no_tumour_task
from pacs_apps.analysis.job import Job
from pacs_apps.analysis.study import Study
from pacs_apps.results.content import Answer, Outline, Picture, Synthetic
from pacs_apps.results.wording import ROLE_NAMES, closed, sentence_case
from pacs_apps.series import Series, meant_as_cta
from pacs_models.aids import MASS_SHOWN, reads_tumours
from pacs_models.card import Head
from pacs_models.errors import NotApplicable, UnfitInput
from pacs_models.finding import Finding
from pacs_models.roles import Role
from pacs_models.sample import NO_MASK
from pacs_models.text.population import require_population

if TYPE_CHECKING:
    from pacs_models.model import Model


@dataclass(frozen=True)
class Reading:
    """One image model's reading of the study. It is open until each head has a finding."""

    model: "Model"
    series: dict[Role, Series]  # with those from which its synthetic contrasts are made
    synthetic: tuple[Synthetic, ...] = ()
    left_out: dict[Role, str] = field(default_factory=dict)  # unfit series that it can do without, and why
    findings: tuple[Finding, ...] = ()
    picture: Picture | None = None
    outline: Outline | None = None  # the segmenter's
    mask: NDArray[np.bool_] | None = None  # the tumour on the standard grid, once the segmenter has run
    entry: Path | None = None  # in the cache

    @property
    def segments(self) -> bool:
        return self.model.card.makes == "mask"

    @property
    def heads(self) -> tuple[Head, ...]:
        return (SEGMENTATION,) if self.segments else self.model.card.heads

    @property
    def open_heads(self) -> list[Head]:
        settled = {finding.task for finding in self.findings}
        return [head for head in self.heads if head.task.name not in settled]

    @property
    def answers(self) -> list[Answer]:
        """Of the heads that are settled."""
        by_task = {finding.task: finding for finding in self.findings}
        return [Answer(self.model.card, h, by_task[h.task.name]) for h in self.heads if h.task.name in by_task]

    def answered(
        self, findings: tuple[Finding, ...], picture: Picture | None = None, outline: Outline | None = None
    ) -> "Reading":
        wanted = {head.task.name for head in self.open_heads}
        if not (fresh := tuple(finding for finding in findings if finding.task in wanted)):
            return self
        return replace(self, findings=self.findings + fresh, picture=picture or self.picture, outline=outline)

    def unfit(self, cause: str) -> "Reading":
        return self.answered(tuple(self.model.card.abstain(head, "not_analysed", cause) for head in self.open_heads))

    def without(self, role: Role, cause: str) -> "Reading":
        """Goes on without an unfit series if the model can, and is otherwise settled by it."""
        if role not in self.series or not self.open_heads:
            return self
        series = {other: one for other, one in self.series.items() if other != role}
        synthetic = tuple(replace(one, sources=tuple(filter(series.get, one.sources))) for one in self.synthetic)
        still_made = all(one.sources and one.card.accepts({one.role, *one.sources}) for one in synthetic)
        if not (still_made and self.model.card.accepts({*series, *(one.role for one in synthetic)})):
            return self.unfit(cause)
        return replace(self, series=series, synthetic=synthetic, left_out=self.left_out | {role: cause})

    def keep(self, findings: tuple[Finding, ...], picture: Picture | None, outline: Outline | None = None) -> None:
        if self.entry:
            cache.keep(self.entry, cache.Kept(findings, self.left_out, picture, outline))

    def gated(self, job: Job, segmenter: "Reading") -> "Reading":
        """After the segmenter's reading is settled."""
        card, [found] = self.model.card, segmenter.findings
        if not reads_tumours(card):
            return self
        reading = replace(self, mask=segmenter.mask)
        if card.needs_mask and found.abstained:
            reading = reading.unfit(f"{NO_MASK} {sentence_case(found.reason)}")
        if not (reason := why_no_tumour_task(found, job.text)):
            return reading
        tumour_heads = (head for head in card.heads if head.task.population == "untreated_mass")
        reading = replace(reading, findings=tuple(gated(answer, reason).finding for answer in reading.answers))
        return reading.answered(tuple(card.abstain(head, "not_applicable", reason) for head in tumour_heads))


def plan(job: Job, study: Study) -> list[Reading]:
    readings = [_recalled(job, study, _reading(job, study, m)) for m in job.models_of("images") if m.card.heads]
    if job.aids.segmenter is None:
        return readings
    fresh = _reading(job, study, job.aids.segmenter)
    segmenter = _recalled(job, study, fresh)
    if segmenter.open_heads:
        return [segmenter, *readings]
    readings = [reading.gated(job, segmenter) for reading in readings]
    # The cache holds the outline on the source series, and a classifier reads it on the grid.
    wanted = segmenter.outline and any(one.open_heads and reads_tumours(one.model.card) for one in readings)
    return [replace(fresh, entry=segmenter.entry) if wanted else segmenter, *readings]


def _reading(job: Job, study: Study, model: "Model") -> Reading:
    card, aids = model.card, job.aids
    synthetic = tuple(
        Synthetic(role, maker.card, tuple(source for source in maker.card.roles if source in study.roles))
        for role, maker in aids.stand_ins(card, study.roles).items()
    )
    reading = Reading(model, {role: study.roles[role] for role in aids.roles_read(card, study.roles)}, synthetic)
    text = job.text or (MASS_SHOWN if aids.segmenter else None)
    abstentions = []
    for head in reading.heads:
        try:
            require_population(head.task.population, text, study.age)
            _require_input(job, study, reading)
        except NotApplicable as reason:
            abstentions.append(card.abstain(head, "not_applicable", str(reason)))
        except UnfitInput as cause:
            abstentions.append(card.abstain(head, "not_analysed", str(cause)))
    reading = reading.answered(tuple(abstentions))
    for role, series in reading.series.items():
        if (why := job.request.unfinished.get(series.uid)) is not None:
            reading = reading.without(role, f"The {ROLE_NAMES[role]} series may be incomplete: {closed(why)}")
    return reading


def _recalled(job: Job, study: Study, reading: Reading) -> Reading:
    if not reading.open_heads or job.request.cache is None:
        return reading
    sources = [reading]
    if reading.model.card.needs_mask and job.aids.segmenter:
        sources.append(_reading(job, study, job.aids.segmenter))
    cards = [card for one in sources for card in (one.model.card, *(made.card for made in one.synthetic))]
    name = cache.entry_name(cards, {role: series for one in sources for role, series in one.series.items()})
    kept = cache.recall(job.request.cache / name)
    for role, cause in kept.left_out.items():
        reading = reading.without(role, cause)
    return replace(reading, entry=job.request.cache / name).answered(kept.findings, kept.picture, kept.outline)


def _require_input(job: Job, study: Study, reading: Reading) -> None:
    if study.subject is None:
        raise UnfitInput("No images were given.")
    card, unfinished = reading.model.card, job.request.unfinished
    present = {*study.roles, *(made.role for made in reading.synthetic)}
    if not card.accepts(present):
        if "cta" in card.roles and not meant_as_cta(study.series, job.request.order):
            raise NotApplicable("The study is not a CT angiogram of the head.")
        missing = [role for role in card.roles if role not in present]
        needed = [role for role in missing if role not in card.optional_roles] or missing
        lack = f"The study has no usable {' or '.join(ROLE_NAMES[role] for role in needed)} series."
        causes = dict.fromkeys(closed(unfinished[series.uid]) for series in study.series if series.uid in unfinished)
        raise UnfitInput(" ".join((lack, *causes)))
    if card.needs_mask and job.aids.segmenter is None:
        raise UnfitInput(NO_MASK)

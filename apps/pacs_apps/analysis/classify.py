"""Running the models."""

from pacs_apps.analysis.job import Job
from pacs_apps.analysis.pixels import Prepared
from pacs_apps.analysis.plan import Reading
from pacs_apps.analysis.study import Study
from pacs_apps.results.content import Answer
from pacs_apps.results.picture import picture_of
from pacs_models.errors import UnfitInput
from pacs_models.imaging.grid import Preprocessed
from pacs_models.sample import Sample


def classify_report(job: Job, study: Study) -> list[Answer]:
    if job.text is None:
        return []
    return [
        Answer(model.card, head, finding)
        for model in job.models_of("report")
        for head, finding in zip(model.card.heads, model.predict([Sample(job.text, age=study.age)])[0], strict=True)
    ]


def classify_images(job: Job, study: Study, prepared: list[Prepared]) -> list[Reading]:
    return [reading if images is None else _classified(job, study, reading, images) for reading, images in prepared]


def _classified(job: Job, study: Study, reading: Reading, images: Preprocessed) -> Reading:
    try:
        filled = job.aids.filled(reading.model.card, images)
    except UnfitInput as error:
        return reading.unfit(str(error))
    findings = tuple(reading.model.predict([Sample(job.text, filled, study.age, reading.mask)])[0])
    picture = picture_of(images, reading.series)
    # What the gate said of this report must not answer for the next one.
    applied = {head.task.name for head in reading.open_heads}
    reading.keep(tuple(finding for finding in findings if finding.task in applied), picture)
    return reading.answered(findings, picture)

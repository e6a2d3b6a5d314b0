"""The MONAI Deploy application. `serve`, `analyze` and the MAP all call `run`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from pacs_apps.analysis.job import Job
from pacs_apps.operators.build_volumes import BuildVolumes
from pacs_apps.operators.choose_series import ChooseSeries
from pacs_apps.operators.classify_images import ClassifyImages
from pacs_apps.operators.classify_report import ClassifyReport
from pacs_apps.operators.preprocess import Preprocess
from pacs_apps.operators.segment import Segment
from pacs_apps.operators.write_results import WriteResults
from pacs_apps.request import OUTCOME, Outcome, Request
from pacs_apps.sdk import Application, CountCondition

if TYPE_CHECKING:
    from pacs_models.model import Model


class BridgeApplication(Application):  # type: ignore[misc]
    def __init__(self, job: Job) -> None:
        super().__init__(["pacs-bridge"])  # or it reads the host program's command line
        self.job = job

    def compose(self) -> None:
        job = self.job
        choose = ChooseSeries(self, CountCondition(self, 1), name="choose_series", job=job)
        build = BuildVolumes(self, name="build_volumes", job=job)
        preprocess = Preprocess(self, name="preprocess", job=job)
        segment = Segment(self, name="segment", job=job)
        report = ClassifyReport(self, name="classify_report", job=job)
        images = ClassifyImages(self, name="classify_images", job=job)
        self.write = WriteResults(self, name="write_results", job=job)
        for source, target, port in (
            (choose, build, "readings"),
            (build, preprocess, "volumes"),
            (preprocess, segment, "prepared"),
            (segment, images, "prepared"),
            (choose, images, "study"),
            (choose, report, "study"),
            (choose, self.write, "study"),
            (report, self.write, "answers"),
            (images, self.write, "readings"),
        ):
            self.add_flow(source, target, {(port, port)})


def run(study: Path | None, output: Path, models: "Sequence[Model]", request: Request) -> Outcome:
    """Analyse a folder of DICOM, a report, or both. Results and outcome.json are written to `output`."""
    job = Job(study, output, models, request)
    output.mkdir(parents=True, exist_ok=True)
    (output / OUTCOME).unlink(missing_ok=True)
    application = BridgeApplication(job)
    application.run()
    if job.faults:
        raise job.faults.pop()
    if application.write.outcome is None:  # When its graph stops early, the SDK returns as if all were well.
        raise InterruptedError("The analysis was stopped before it had a result.")
    outcome: Outcome = application.write.outcome.model_copy(update={"seconds": job.seconds})
    (output / OUTCOME).write_text(outcome.model_dump_json(indent=2), encoding="utf-8")
    return outcome

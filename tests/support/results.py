"""Models with a set answer, so that a test of the application or of a result need not train one."""

from datetime import UTC, datetime

import numpy as np
import pydicom
import SimpleITK as sitk

from pacs_apps.phantom_study import write_study
from pacs_apps.request import Request, SourceReport
from pacs_apps.run import run
from pacs_models.aids import MASS_SHOWN
from pacs_models.card import Head, ModelCard, Performance
from pacs_models.errors import NotApplicable, UnfitInput
from pacs_models.finding import Finding
from pacs_models.tasks import load_task
from pacs_models.text.population import require_population

MASS = "There is a 42 mm enhancing intra-axial mass in the left frontal lobe with surrounding edema."
GLIOMA = SourceReport(text=f"FINDINGS: {MASS} The ventricles are normal.\nIMPRESSION: Probable glioma.", accession="A7")
NORMAL = SourceReport(text="FINDINGS: No mass, hemorrhage or infarct. The brain is normal.\nIMPRESSION: Normal MRI.")
MEASURED = Performance(cases=120, positives=31, auc=0.83, auc_interval=(0.75, 0.9), sensitivity=0.81, specificity=0.77)


class FixedModel:
    def __init__(
        self, *tasks, probability=0.87, threshold=0.5, roles=(), performance=MEASURED, side=None, evidence=None, **card
    ):
        self.probability, self.side, self.samples = probability, side, []
        self.evidence = (() if roles else (MASS,)) if evidence is None else evidence
        card = {"name": "image-model" if roles else "report-model", "version": "3f9a1c07", **card}
        self.card = ModelCard(
            created=datetime(2026, 1, 1, tzinfo=UTC),
            architecture="fixed",
            recipe={},
            heads=tuple(Head(task=load_task(task), threshold=threshold, performance=performance) for task in tasks),
            source="images" if roles else "report",
            roles=roles,
            **card,
        )

    def predict(self, samples):
        self.samples += samples
        return [[self._finding(head, sample) for head in self.card.heads] for sample in samples]

    def _finding(self, head, sample):
        try:
            text = sample.text or (None if sample.mask is None else MASS_SHOWN)
            require_population(head.task.population, text, sample.age)
        except (NotApplicable, UnfitInput) as reason:
            kind = "not_applicable" if isinstance(reason, NotApplicable) else "not_analysed"
            return self.card.abstain(head, kind, str(reason))
        return Finding(
            task=head.task.name,
            model=self.card.name,
            model_version=self.card.version,
            label=head.task.outcome(self.probability >= head.threshold).label,
            probability=self.probability,
            threshold=head.threshold,
            evidence=self.evidence,
            side=self.side,
            roles=tuple(sample.images.volumes) if sample.images else (),
        )


def one_image_study(folder, role="t1", **attributes):
    """All that a report model needs of a study. `attributes` are DICOM keywords."""
    write_study(folder, {role: sitk.GetImageFromArray(np.ones((1, 8, 8), np.int16))}, attributes=attributes)
    return folder


def analyse(study, output, *models, **request):
    """The outcome, then the SR and the summary image as read back from disk, or None where there is none."""
    outcome = run(study, output, models, Request(**request))
    paths = output / "sr.dcm", output / "summary.dcm"
    return outcome, *(pydicom.dcmread(path) if path.exists() else None for path in paths)

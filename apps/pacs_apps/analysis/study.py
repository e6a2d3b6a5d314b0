"""A study as its headers tell it."""

from dataclasses import dataclass, field
from pathlib import Path

import pydicom
from pydicom import Dataset

from pacs_apps.analysis.job import Job
from pacs_apps.results.subject import age_of, subject_of
from pacs_apps.series import Series, by_role, choose, require_one_study, scan
from pacs_models.errors import InputError
from pacs_models.roles import Role


@dataclass(frozen=True)
class Study:
    subject: Dataset | None = None  # None where a report is read alone
    series: tuple[Series, ...] = ()
    roles: dict[Role, Series] = field(default_factory=dict)

    @property
    def age(self) -> float | None:
        return None if self.subject is None else age_of(self.subject)


def choose_series(job: Job) -> Study:
    if job.study is None or job.request.withdraw:
        return Study()
    subject, series = identify(job.study, job.request.patient_id)
    choices = choose(series, job.request.role_rules, job.request.order) if job.models_of("images") else []
    return Study(subject, tuple(series), by_role(choices))


def identify(folder: Path, patient_id: str = "") -> tuple[Dataset, list[Series]]:
    """Whose study a folder holds, and its series, the longest first. Our own results do not count."""
    series = sorted((one for one in scan(folder) if not one.ours), key=lambda one: -one.images)
    if not series:
        raise InputError(f"{folder} holds no DICOM images." if folder.exists() else f"{folder} does not exist.")
    if not patient_id or len({one.study_uid for one in series}) > 1:
        require_one_study(series)
    frames = (frame for one in series for frame in one.frames if patient_id in ("", frame.acquisition.patient_id))
    source = min(frames, key=lambda frame: frame.truncated, default=None)
    if source is None:
        raise InputError("No image of the study has the patient ID that the request names.")
    subject = subject_of(pydicom.dcmread(source.path, stop_before_pixels=True, force=True))
    if not subject.StudyInstanceUID:
        raise InputError("The images have no Study Instance UID, so a result cannot be filed with them.")
    return subject, series

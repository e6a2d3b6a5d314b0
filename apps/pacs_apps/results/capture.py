"""The summary image as a Secondary Capture, and back."""

from pathlib import Path

import highdicom as hd
import numpy as np
import pydicom
from PIL import Image
from pydicom import Dataset

from pacs_apps.results import wording
from pacs_apps.results.content import Content
from pacs_apps.results.instance import new_instance
from pacs_apps.results.summary import draw_summary


def secondary_capture(content: Content) -> Dataset:
    capture: Dataset = hd.sc.SCImage(
        np.asarray(draw_summary(content)),
        photometric_interpretation="RGB",
        bits_allocated=8,
        coordinate_system="PATIENT",
        patient_orientation=("L", "P"),
        study_instance_uid=content.subject.StudyInstanceUID,
        **new_instance(content, "summary"),
    )
    capture.copy_patient_and_study_information(content.subject)
    capture.PatientOrientation = None  # It is a page; a viewer's own letters would sit beside the text.
    capture.ConversionType = "SYN"
    capture.BodyPartExamined = "HEAD"
    capture.BurnedInAnnotation = "NO"  # which, in DICOM, says that it does not identify the patient
    capture.ImageComments = f"{wording.DISCLAIMER} {wording.succession(content)}".strip()
    return capture


def save_png(capture: Path | Dataset, path: Path) -> Path:
    """Save a summary image, given as a DICOM file or dataset, as a PNG."""
    dataset = capture if isinstance(capture, Dataset) else pydicom.dcmread(capture)
    Image.fromarray(dataset.pixel_array).save(path, format="PNG")
    return path

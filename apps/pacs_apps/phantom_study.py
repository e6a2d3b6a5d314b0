"""Volumes written as a scanner would write them, for the demo, benchmarks and tests."""

from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import numpy as np
import SimpleITK as sitk
from numpy.typing import NDArray
from pydicom import Dataset, FileMetaDataset
from pydicom.uid import CTImageStorage, ExplicitVRLittleEndian, MRImageStorage, generate_uid

from pacs_models.errors import InputError
from pacs_models.roles import ROLES, Role


def _mr(description: str, sequence: str, repetition: float, echo: float, **more: Any) -> dict[str, Any]:
    return {
        "SOPClassUID": MRImageStorage,
        "Modality": "MR",
        "SeriesDescription": description,
        "ImageType": ["ORIGINAL", "PRIMARY", "M", "ND"],
        "ScanningSequence": sequence.split(),
        "SequenceVariant": "NONE",
        "ScanOptions": "",
        "MRAcquisitionType": "2D",
        "RepetitionTime": repetition,
        "EchoTime": echo,
        "EchoTrainLength": 1,
        "FlipAngle": 90,
        "MagneticFieldStrength": 3,
        **more,
    }


_MPRAGE = {"InversionTime": 900, "FlipAngle": 9, "MRAcquisitionType": "3D"}
_ACQUISITIONS: dict[Role, dict[str, Any]] = {
    "t1": _mr("T1 MPRAGE", "GR IR", 2300, 3, **_MPRAGE),
    "t1c": _mr("T1 MPRAGE post Gd", "GR IR", 2300, 3, ContrastBolusAgent="Gadobutrol", **_MPRAGE),
    "t2": _mr("T2 TSE", "SE", 5000, 100),
    "flair": _mr("T2 FLAIR", "SE IR", 9000, 90, InversionTime=2500),
    "adc": _mr("DWI ADC", "EP", 4000, 80, ImageType=["DERIVED", "PRIMARY", "DIFFUSION", "ADC"]),
    "cta": {
        "SOPClassUID": CTImageStorage,
        "Modality": "CT",
        "SeriesDescription": "CTA head",
        "ImageType": ["ORIGINAL", "PRIMARY", "AXIAL"],
        "KVP": 100,
        "AcquisitionNumber": 1,
        "ContrastBolusAgent": "Iohexol",
    },
}
_MINUTES_IN: dict[Role, int] = {"t1": 1, "t2": 2, "flair": 3, "adc": 4, "t1c": 5, "cta": 1}


def write_study(
    folder: Path,
    volumes: dict[Role, sitk.Image],
    *,
    patient_id: str = "PHANTOM",
    patient_name: str = "Phantom^Head",
    accession: str = "",
    study_uid: str | None = None,
    when: datetime | None = None,
    birth_date: str = "19600101",
    sex: str = "O",
    description: str | None = None,
    attributes: dict[str, Any] | None = None,
) -> str:
    """Write one series a role, each in `folder/<role>/`, and return the study's UID.

    `attributes` are set last on every image, by DICOM keyword; a value of None removes the attribute.
    """
    study_uid = study_uid or generate_uid()
    when = when or datetime.now()
    study = {
        "SpecificCharacterSet": "ISO_IR 192",
        "PatientID": patient_id,
        "PatientName": patient_name,
        "PatientBirthDate": birth_date,
        "PatientSex": sex,
        "PatientPosition": "HFS",
        "AccessionNumber": accession,
        "StudyInstanceUID": study_uid,
        "StudyID": "1",
        "StudyDate": f"{when:%Y%m%d}",
        "StudyTime": f"{when:%H%M%S}",
        "StudyDescription": description or ("CT angiography head" if "cta" in volumes else "MRI brain"),
        "ReferringPhysicianName": "",
        "Manufacturer": "Phantom",
        "BodyPartExamined": "HEAD",
        "FrameOfReferenceUID": generate_uid(entropy_srcs=[study_uid]),
        "PositionReferenceIndicator": "",
    }
    for role, volume in volumes.items():
        start = when + timedelta(minutes=_MINUTES_IN[role])
        series = {
            "SeriesInstanceUID": generate_uid(),
            "SeriesNumber": ROLES.index(role) + 1,
            "SeriesDate": f"{start:%Y%m%d}",
            "SeriesTime": f"{start:%H%M%S}",
        }
        _write_series(folder / role, volume, study | series | _ACQUISITIONS[role] | (attributes or {}))
    return study_uid


def _write_series(folder: Path, volume: sitk.Image, attributes: dict[str, Any]) -> None:
    axes = np.reshape(volume.GetDirection(), (3, 3)).T
    if not np.allclose(axes @ axes.T, np.eye(3), atol=1e-3):
        raise InputError("A volume's axes must be at right angles to be written as DICOM")
    stored, slope = _stored_values(sitk.GetArrayViewFromImage(volume))
    spacing = volume.GetSpacing()
    image = Dataset()
    image.file_meta = FileMetaDataset()
    image.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
    layout = {
        "ImageOrientationPatient": _decimals(axes[:2].ravel()),
        "PixelSpacing": _decimals([spacing[1], spacing[0]]),  # Between rows first.
        "SliceThickness": f"{spacing[2]:.8g}",
        "ImagesInAcquisition": len(stored),
        "Rows": stored.shape[1],
        "Columns": stored.shape[2],
        "SamplesPerPixel": 1,
        "PhotometricInterpretation": "MONOCHROME2",
        "BitsAllocated": 16,
        "BitsStored": 16,
        "HighBit": 15,
        "PixelRepresentation": 1,
    }
    if slope != 1 or attributes["Modality"] == "CT":
        layout |= {"RescaleSlope": f"{slope:.10g}", "RescaleIntercept": 0}
    for keyword, value in (layout | attributes).items():
        if value is not None:
            setattr(image, keyword, value)
    folder.mkdir(parents=True, exist_ok=True)
    for index, pixels in enumerate(stored):
        image.SOPInstanceUID = generate_uid()
        image.InstanceNumber = index + 1
        image.ImagePositionPatient = _decimals(volume.TransformIndexToPhysicalPoint((0, 0, index)))
        image.add_new("PixelData", "OW", pixels.tobytes())
        image.save_as(folder / f"{index + 1:04}.dcm", enforce_file_format=True)


def _stored_values(voxels: NDArray[Any]) -> tuple[NDArray[np.int16], float]:
    """Whole numbers and a slope. Only values too large or too fine for 16 bits are scaled."""
    peak = max(float(voxels.max()), -float(voxels.min()))
    whole = voxels.dtype.kind in "iu"
    slope = peak / 32000 if peak > 32767 or (0 < peak < 200 and not whole) else 1.0
    return (voxels if whole and slope == 1 else np.rint(voxels / slope)).astype("<i2", copy=False), slope


def _decimals(values: Any) -> list[str]:
    return [f"{value:.9g}" for value in values]  # A decimal string holds 16 characters.

"""DICOM series with the traps that real ones have."""

import numpy as np
import pydicom
import SimpleITK as sitk
from pydicom import Dataset, FileMetaDataset, uid

from pacs_apps.series import scan

STUDY_UID = "1.2.826.0.1.3680043.8.498.1"
AXIAL = (1, 0, 0, 0, 1, 0)
SAGITTAL = (0, 1, 0, 0, 0, -1)
CORONAL = (1, 0, 0, 0, 0, -1)

T1 = {"ScanningSequence": "SE", "RepetitionTime": 500, "EchoTime": 10}
T2 = {"ScanningSequence": "SE", "RepetitionTime": 4000, "EchoTime": 100}
FLAIR = {"ScanningSequence": ["SE", "IR"], "RepetitionTime": 9000, "EchoTime": 110, "InversionTime": 2500}
CT = {"Modality": "CT", "SOPClassUID": uid.CTImageStorage, "ImageType": ["ORIGINAL", "PRIMARY", "AXIAL"]}


def dataset(**attributes):
    made = Dataset()
    made.update({keyword: value for keyword, value in attributes.items() if value is not None})
    return made


def slices(description="", *, count=40, step=4.0, heights=None, orientation=AXIAL, voxels=None, first=1, **attributes):
    """The images of an MR series that covers a brain. Unless `voxels` are given, each is filled with its number."""
    heights = np.arange(count if voxels is None else len(voxels)) * step if heights is None else heights
    normal = np.cross(orientation[:3], orientation[3:])
    series_uid = uid.generate_uid()
    images = []
    for index, height in enumerate(heights):
        pixels = np.full((6, 8), first + index, np.int16) if voxels is None else voxels[index]
        image = dataset(
            **{
                "SpecificCharacterSet": "ISO_IR 192",
                "SOPClassUID": uid.MRImageStorage,
                "SOPInstanceUID": uid.generate_uid(),
                "Modality": "MR",
                "PatientID": "P1",
                "StudyInstanceUID": STUDY_UID,
                "SeriesInstanceUID": series_uid,
                "SeriesNumber": 1,
                "SeriesDescription": description,
                "InstanceNumber": first + index,
                "ImageType": ["ORIGINAL", "PRIMARY", "M"],
                "ImageOrientationPatient": [f"{value:.6f}" for value in orientation],
                "ImagePositionPatient": [f"{value:.4f}" for value in height * normal],
                "PixelSpacing": [200 // pixels.shape[0], 200 // pixels.shape[1]],
                "SliceThickness": step,
                **attributes,
            }
        )
        image.file_meta = FileMetaDataset()
        image.set_pixel_data(pixels, "MONOCHROME2", pixels.itemsize * 8, generate_instance_uid=False)
        images.append(image)
    return images


def joined(*parts):
    """Several runs of images as one series."""
    for part in parts:
        for image in part:
            image.SeriesInstanceUID = parts[0][0].SeriesInstanceUID
    return [image for part in parts for image in part]


def save(folder, images):
    """As the service stores them: flat, named by UID, and so in no useful order."""
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"{image.SOPInstanceUID}.dcm" for image in images]
    for image, path in zip(images, paths, strict=True):
        pydicom.dcmwrite(path, image, enforce_file_format=True)
    return paths


def series_of(folder, images):
    save(folder, images)
    (series,) = scan(folder)
    return series


def enhanced(images):
    """Classic images as one enhanced multi-frame object, with the frames in the order given."""
    first = images[0]
    kept = "SpecificCharacterSet SOPInstanceUID Modality PatientID StudyInstanceUID SeriesInstanceUID SeriesDescription"
    whole = dataset(**{keyword: first.get(keyword) for keyword in kept.split()}, InstanceNumber=1, SeriesNumber=1)
    whole.SOPClassUID = uid.EnhancedCTImageStorage if first.Modality == "CT" else uid.EnhancedMRImageStorage

    def macro(image, *keywords):
        return [dataset(**{keyword: image.get(keyword) for keyword in keywords})]

    whole.SharedFunctionalGroupsSequence = [
        dataset(
            PixelMeasuresSequence=macro(first, "PixelSpacing", "SliceThickness"),
            PlaneOrientationSequence=macro(first, "ImageOrientationPatient"),
            MRTimingAndRelatedParametersSequence=macro(first, "RepetitionTime"),
            MRModifierSequence=[dataset(InversionTimes=first.get("InversionTime"))],
        )
    ]
    whole.PerFrameFunctionalGroupsSequence = [
        dataset(
            PlanePositionSequence=macro(image, "ImagePositionPatient"),
            PixelValueTransformationSequence=macro(image, "RescaleSlope", "RescaleIntercept"),
            MREchoSequence=[dataset(EffectiveEchoTime=image.get("EchoTime"))],
            FrameContentSequence=[dataset(TemporalPositionIndex=image.get("TemporalPositionIdentifier"))],
        )
        for image in images
    ]
    whole.file_meta = FileMetaDataset()
    whole.set_pixel_data(np.stack([image.pixel_array for image in images]), "MONOCHROME2", 16)
    return whole


def voxels_of(volume):
    return sitk.GetArrayFromImage(volume)


def bright_point(volume):
    """The centre, in patient coordinates, of what is brighter than zero."""
    weights = np.clip(voxels_of(volume), 0, None).astype(float)
    index = [np.average(axis, weights=weights) for axis in np.indices(weights.shape)]
    return np.array(volume.TransformContinuousIndexToPhysicalPoint(index[::-1]))

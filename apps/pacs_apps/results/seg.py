"""The tumour's outline as a DICOM Segmentation on the pixels of its source series."""

from collections.abc import Iterator
from copy import deepcopy

import highdicom as hd
import numpy as np
import pydicom
from pydicom import Dataset
from pydicom.sr.codedict import codes
from pydicom.uid import MRImageStorage, generate_uid
from pydicom.valuerep import DS

from pacs_apps.results import MANUFACTURER, wording
from pacs_apps.results.content import Content, source_stack
from pacs_apps.results.instance import fit, new_instance
from pacs_apps.series.frames import Frame
from pacs_apps.series.stacks import Stack

COLOUR = (255, 194, 71)


def segmentation(content: Content) -> Dataset | None:
    """None where there is no outline, or it falls between the slices."""
    if content.outline is None or content.segmenter is None or not content.outline.slices.any():
        return None
    role, card = content.outline.role, content.segmenter.card
    stack = source_stack(dict(content.inputs)[role], role)
    filled = np.flatnonzero(content.outline.slices.any(axis=(1, 2)))
    span = slice(filled[0], filled[-1] + 1)
    frames = {generate_uid(): frame for frame in stack.frames[span]}
    segment = hd.seg.SegmentDescription(
        segment_number=1,
        segment_label=f"{'DEMO ' * content.demo}{wording.WHOLE_TUMOUR} (AI prediction)",
        segmented_property_category=codes.SCT.MorphologicallyAbnormalStructure,
        segmented_property_type=codes.SCT.Neoplasm,
        algorithm_type="AUTOMATIC",
        algorithm_identification=hd.AlgorithmIdentificationSequence(
            fit(card.name), codes.DCM.ArtificialIntelligence, card.version
        ),
        tracking_uid=generate_uid(),
        tracking_id=wording.WHOLE_TUMOUR,
        anatomic_regions=[codes.SCT.Brain],
        display_color=hd.color.CIELabColor.from_rgb(*COLOUR),
    )
    document = hd.seg.Segmentation(
        list(_plain_slices(content.subject, stack, frames)),
        content.outline.slices[span],
        "BINARY",
        [segment],
        device_serial_number=MANUFACTURER,
        content_label="TUMOUR",
        content_description=fit(wording.DISCLAIMER),
        **new_instance(content, "outline"),
    )
    document.copy_patient_and_study_information(content.subject)
    _refer_to_sources(document, frames)
    return document


def _plain_slices(subject: Dataset, stack: Stack, frames: dict[pydicom.uid.UID, Frame]) -> Iterator[Dataset]:
    """highdicom refuses many real headers, and would log a name that it dislikes. So it gets clean stand-ins."""
    shared, first = stack.acquisition, stack.frames[0].path
    header = pydicom.dcmread(first, stop_before_pixels=True, force=True, specific_tags=["FrameOfReferenceUID"])
    plain = deepcopy(subject)
    plain.PatientName = plain.ReferringPhysicianName = plain.PositionReferenceIndicator = ""
    plain.SOPClassUID, plain.SeriesInstanceUID = MRImageStorage, shared.series_uid
    plain.FrameOfReferenceUID = header.get("FrameOfReferenceUID") or generate_uid()
    plain.Rows, plain.Columns = shared.rows, shared.columns
    plain.ImageOrientationPatient = [DS(value, auto_format=True) for value in shared.orientation]
    plain.PixelSpacing = [DS(value, auto_format=True) for value in shared.pixel_spacing]
    plain.SliceThickness = DS(shared.thickness or stack.step, auto_format=True)
    for uid, frame in frames.items():
        one = deepcopy(plain)
        one.SOPInstanceUID = uid
        one.ImagePositionPatient = [DS(float(value), auto_format=True) for value in frame.position]
        yield one


def _refer_to_sources(document: Dataset, frames: dict[pydicom.uid.UID, Frame]) -> None:
    """In place of the stand-ins. Many slices may lie in one object."""
    derived = [
        source
        for group in document.PerFrameFunctionalGroupsSequence
        for derivation in group.DerivationImageSequence
        for source in derivation.SourceImageSequence
    ]
    for item in derived:
        frame = frames[item.ReferencedSOPInstanceUID]
        item.update(reference_to(frame))
        if frame.acquisition.sop_class != MRImageStorage:
            item.ReferencedFrameNumber = frame.index + 1
        if frame.tile:
            item.SpatialLocationsPreserved = "NO"
    objects = {frame.instance_uid: frame for frame in frames.values()}.values()
    document.SourceImageSequence = list(map(reference_to, objects))
    document.ReferencedSeriesSequence[0].ReferencedInstanceSequence = list(map(reference_to, objects))


def reference_to(frame: Frame) -> Dataset:
    item = Dataset()
    item.ReferencedSOPClassUID = frame.acquisition.sop_class
    item.ReferencedSOPInstanceUID = frame.instance_uid
    return item

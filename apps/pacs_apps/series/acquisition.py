"""The part of a header that the images of one volume share."""

import re
from dataclasses import dataclass
from threading import Lock

from cachetools import LRUCache, cached

from pacs_apps.series.elements import Elements, tags

SHARED_TAGS = tags(
    """
    SpecificCharacterSet PatientID StudyInstanceUID SeriesInstanceUID SeriesNumber SOPClassUID Modality Manufacturer
    SeriesDescription ProtocolName StudyDescription BodyPartExamined ImageType FrameType ComplexImageComponent
    ScanningSequence SequenceName PulseSequenceName EchoPulseSequence EchoPlanarPulseSequence
    RepetitionTime EchoTime EffectiveEchoTime InversionTime InversionTimes FlipAngle DiffusionBValue SiemensBValue
    ContrastBolusAgent ContrastBolusVolume ContrastBolusStartTime ContrastBolusAgentAdministered
    AcquisitionDate SeriesDate SeriesTime ImagesInAcquisition PhilipsSliceCount
    ImageOrientationPatient PixelSpacing SliceThickness SpacingBetweenSlices
    Rows Columns SamplesPerPixel PhotometricInterpretation BitsAllocated BitsStored PixelRepresentation
    """.split()  # noqa: SIM905
)
_NO_AGENT = re.compile(r"(no|none|n/?a|n|nein|kein\w*|non|sans|无|[-0. ]*)( contrast)?", re.IGNORECASE)
_ENHANCED_SEQUENCES = {"SPIN": "SE", "GRADIENT": "GR"}


@dataclass(frozen=True, eq=False, slots=True, repr=False)
class Acquisition:
    """Times are in ms and lengths in mm; 0 stands for one that the header does not give."""

    patient_id: str
    study_uid: str
    series_uid: str
    series_number: int | None
    sop_class: str
    modality: str
    manufacturer: str
    description: str
    protocol: str
    study_description: str
    body_part: str
    image_type: frozenset[str]
    sequence: frozenset[str]  # the terms of Scanning Sequence: SE, GR, IR, EP
    sequence_name: str
    repetition: float
    echo: float
    inversion: float
    flip: float
    b_value: float
    contrast: bool
    injected_at: float | None  # seconds since midnight
    date: str
    series_time: float | None
    announced: int  # images that the series should hold at least
    orientation: tuple[float, ...]
    pixel_spacing: tuple[float, ...]  # between rows, then between columns
    thickness: float
    pitch: float  # the distance between slices that the header claims; positions decide
    rows: int
    columns: int
    grey: bool
    bits: int
    bits_stored: int
    signed: bool


def seconds_of(time: str) -> float | None:
    """A DICOM time as seconds since midnight."""
    digits = time.replace(":", "")[:6].ljust(6, "0")
    return int(digits[:2]) * 3600 + int(digits[2:4]) * 60 + int(digits[4:]) if time and digits.isdecimal() else None


def _shared_bytes(header: Elements) -> tuple[object, ...]:
    return (header.little_endian, *map(header.values.get, SHARED_TAGS))


@cached(LRUCache(maxsize=2048), key=_shared_bytes, lock=Lock())
def acquisition_of(header: Elements) -> Acquisition:
    """Images with the same bytes get the same object, so a series is interpreted and held once."""
    manufacturer = header.text("Manufacturer")
    image_type = _terms(header.code("FrameType", "ImageType")) | _terms(header.code("ComplexImageComponent"))
    sequence = set(_terms(header.code("ScanningSequence")))
    if kind := _ENHANCED_SEQUENCES.get(header.code("EchoPulseSequence")):
        sequence.add(kind)
    if header.code("EchoPlanarPulseSequence") == "YES":
        sequence.add("EP")
    number = header.number("SeriesNumber")
    b_values = ["DiffusionBValue", *(["SiemensBValue"] if "siemens" in manufacturer.lower() else [])]
    counts = ["ImagesInAcquisition", *(["PhilipsSliceCount"] if "philips" in manufacturer.lower() else [])]
    return Acquisition(
        patient_id=header.text("PatientID"),
        study_uid=header.code("StudyInstanceUID"),
        series_uid=header.code("SeriesInstanceUID"),
        series_number=None if number is None else int(number),
        sop_class=header.code("SOPClassUID"),
        modality=header.code("Modality").upper(),
        manufacturer=manufacturer,
        description=header.text("SeriesDescription"),
        protocol=header.text("ProtocolName"),
        study_description=header.text("StudyDescription"),
        body_part=header.code("BodyPartExamined"),
        image_type=image_type,
        sequence=frozenset(sequence),
        sequence_name=header.text("SequenceName") or header.text("PulseSequenceName"),
        repetition=header.number("RepetitionTime") or 0,
        echo=header.number("EffectiveEchoTime", "EchoTime") or 0,
        inversion=header.number("InversionTimes", "InversionTime") or 0,
        flip=header.number("FlipAngle") or 0,
        b_value=header.number(*b_values) or 0,
        contrast=_contrast_given(header),
        injected_at=seconds_of(header.code("ContrastBolusStartTime")),
        date=header.code("AcquisitionDate", "SeriesDate"),
        series_time=seconds_of(header.code("SeriesTime")),
        # A reformat inherits the count of the acquisition that it was made from.
        announced=0 if "DERIVED" in image_type else int(header.number(*counts) or 0),
        orientation=header.numbers("ImageOrientationPatient"),
        pixel_spacing=header.numbers("PixelSpacing"),
        thickness=abs(header.number("SliceThickness") or 0),
        pitch=abs(header.number("SpacingBetweenSlices") or 0),
        rows=int(header.number("Rows") or 0),
        columns=int(header.number("Columns") or 0),
        grey=header.number("SamplesPerPixel") in (1, None)
        and "PALETTE" not in header.code("PhotometricInterpretation"),
        bits=int(header.number("BitsAllocated") or 0),
        bits_stored=int(header.number("BitsStored", "BitsAllocated") or 0),
        signed=header.number("PixelRepresentation") == 1,
    )


def _terms(value: str) -> frozenset[str]:
    return frozenset(term.strip() for term in value.upper().split("\\")) - {""}


def _contrast_given(header: Elements) -> bool:
    if administered := header.code("ContrastBolusAgentAdministered"):
        return administered == "YES"
    return not _NO_AGENT.fullmatch(header.text("ContrastBolusAgent")) or bool(header.number("ContrastBolusVolume"))

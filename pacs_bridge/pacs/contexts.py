"""The presentation contexts that we propose."""

from collections.abc import Iterable

from pydicom import uid
from pynetdicom import StoragePresentationContexts, build_context
from pynetdicom.presentation import PresentationContext

VERIFICATION = "1.2.840.10008.1.1"
COMMITMENT, COMMITMENT_INSTANCE = "1.2.840.10008.1.20.1", "1.2.840.10008.1.20.1.1"
FIND, MOVE, GET = (f"1.2.840.10008.5.1.4.1.2.2.{service}" for service in (1, 2, 3))  # Study Root

MAX_CONTEXTS = 128
PLAIN = [uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian]
# In the order in which they give way when contexts run short: the last goes first.
STORED_AS = [
    uid.JPEGLosslessSV1,
    uid.JPEG2000Lossless,
    uid.JPEGLSLossless,
    uid.ImplicitVRLittleEndian,
    uid.JPEG2000,
    uid.RLELossless,
    uid.JPEGLossless,
    uid.HTJ2KLossless,
    uid.HTJ2KLosslessRPCL,
    uid.HTJ2K,
    uid.JPEGLSNearLossless,
    uid.JPEGBaseline8Bit,
    uid.JPEGExtended12Bit,
    uid.DeflatedExplicitVRLittleEndian,
    uid.ExplicitVRBigEndian,
]
USUAL_CLASSES = {
    "CT": [
        uid.CTImageStorage,
        uid.EnhancedCTImageStorage,
        uid.LegacyConvertedEnhancedCTImageStorage,
        uid.SecondaryCaptureImageStorage,
        uid.RawDataStorage,
    ],
    "MR": [
        uid.MRImageStorage,
        uid.EnhancedMRImageStorage,
        uid.LegacyConvertedEnhancedMRImageStorage,
        uid.EnhancedMRColorImageStorage,
        uid.MRSpectroscopyStorage,
        uid.SecondaryCaptureImageStorage,
        uid.RawDataStorage,
    ],
}


def for_receiving(listed_classes: set[str], modality: str) -> list[PresentationContext]:
    """For C-GET, leaving room for its own. A context for each syntax lets the PACS send an object as it holds it."""
    every_class = [str(context.abstract_syntax) for context in StoragePresentationContexts]
    classes = sorted(listed_classes) or USUAL_CLASSES.get(modality) or every_class
    offers = [(sop_class, syntaxes) for syntaxes in (PLAIN, *([one] for one in STORED_AS)) for sop_class in classes]
    return [build_context(sop_class, list(syntaxes)) for sop_class, syntaxes in offers[: MAX_CONTEXTS - 1]]


def for_sending(kinds: Iterable[tuple[uid.UID, uid.UID]]) -> list[PresentationContext]:
    """Each SOP class in its file's own syntax, and an uncompressed one in the default syntax too."""
    offers = dict.fromkeys(kinds)
    offers |= {(sop_class, uid.ImplicitVRLittleEndian): None for sop_class, syntax in offers if syntax in PLAIN}
    return [build_context(sop_class, syntax) for sop_class, syntax in offers]

"""The architectures. Each is imported only when a recipe or a card names it."""

from importlib import import_module
from typing import TYPE_CHECKING

from pacs_models.errors import InputError

if TYPE_CHECKING:
    from pacs_models.networks.base import Network

ARCHITECTURES = {
    "clip-concepts": "concept_pretraining:ClipConcepts",
    "clip-text": "clip_text:ClipText",
    "concept-classifier": "concept_pretraining:ConceptClassifier",
    "hemispheres": "hemispheres:Hemispheres",
    "pgan": "pgan:Pgan",
    "report-linear": "report_linear:ReportLinear",
    "report-llm": "report_llm:ReportLlm",
    "report-transformer": "report_transformer:ReportTransformer",
    "resnet3d": "resnet3d:ResNet3d",
    "segmenter": "segmenter:Segmenter",
    "slices": "slices:SliceClassifier",
    "vit3d": "vit3d:Vit3d",
}


def network_class(architecture: str) -> "type[Network]":
    if architecture not in ARCHITECTURES:
        raise InputError(f"Unknown architecture '{architecture}': give one of {', '.join(sorted(ARCHITECTURES))}.")
    module, name = ARCHITECTURES[architecture].split(":")
    found: type[Network] = getattr(import_module(f"{__name__}.{module}"), name)
    return found

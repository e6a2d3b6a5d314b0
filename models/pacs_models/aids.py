"""A segmenter and synthesisers, which complete a sample for the classifiers beside them."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, cast

import numpy as np
from numpy.typing import NDArray

from pacs_models.card import ModelCard, read_card
from pacs_models.errors import InputError, UnfitInput
from pacs_models.imaging.grid import Preprocessed
from pacs_models.roles import ROLES, Role
from pacs_models.sample import Sample

if TYPE_CHECKING:
    from pacs_models.model import Model
    from pacs_models.networks.pgan import Pgan
    from pacs_models.networks.segmenter import Segmenter

NO_TUMOUR = "no tumour found"
NOTHING_SHOWS_A_MASS = "There is no report that affirms a mass, and no segmentation that shows one."
MASS_SHOWN = "There is an intra-axial mass in the brain."  # what a segmentation stands for until a report comes


def require_one_of_each(cards: Iterable[ModelCard]) -> None:
    made = [card.makes for card in cards if card.makes]
    if twice := next((what for what in made if made.count(what) > 1), None):
        raise InputError(f"Two of the models make the {twice}. Give one of them.")


def require_aids(folders: Iterable[Path]) -> None:
    cards = {folder: read_card(folder) for folder in folders}
    if idle := [folder for folder, card in cards.items() if not card.makes]:
        raise InputError(f"{idle[0]} is neither a segmenter nor a synthesiser.")
    require_one_of_each(cards.values())


def measured(card: ModelCard) -> str:
    """An aid's performance in words."""
    if card.test_score is None:
        return "performance not measured"
    score = f"Dice {1 - card.test_score:.2f}" if card.makes == "mask" else f"mean error {card.test_score:.2f} SD"
    return f"{score} on held-out cases{' (synthetic data)' * card.demo}"


def reads_tumours(card: ModelCard) -> bool:
    """Whether a segmenter has anything to tell the model."""
    tumour_task = any(head.task.population == "untreated_mass" for head in card.heads)
    return card.source == "images" and (tumour_task or card.needs_mask)


@dataclass(frozen=True)
class Aids:
    segmenter: "Model | None" = None
    synthesisers: "tuple[Model, ...]" = ()

    @classmethod
    def among(cls, models: "Collection[Model]") -> "Aids":
        require_one_of_each(model.card for model in models)
        segmenter = next((model for model in models if model.card.makes == "mask"), None)
        return cls(segmenter, tuple(model for model in models if model.card.makes in ROLES))

    @property
    def cards(self) -> list[ModelCard]:
        return [model.card for model in (self.segmenter, *self.synthesisers) if model]

    def stand_ins(self, card: ModelCard, acquired: Collection[Role]) -> "dict[Role, Model]":
        """Who makes each contrast that the model cannot do without. Nothing is made from what is itself synthetic."""
        lacking = set(card.roles) - set(card.optional_roles) - set(acquired)
        return {
            role: model
            for model in self.synthesisers
            for role in model.card.roles
            if role == model.card.makes and role in lacking and _has_sources(model.card, acquired)
        }

    def roles_read(self, card: ModelCard, acquired: Collection[Role]) -> tuple[Role, ...]:
        """Those of the acquired images that the model reads, itself or through a synthesiser."""
        cards = [card, *(model.card for model in self.stand_ins(card, acquired).values())]
        return tuple(dict.fromkeys(role for one in cards for role in one.roles if role in acquired))

    def filled(self, card: ModelCard, images: Preprocessed, unfit: Collection[Role] = ()) -> Preprocessed:
        """The model's own contrasts, synthetic where they must be and none was acquired. Raises UnfitInput."""
        stand_ins = self.stand_ins(card, images.volumes)
        volumes = images.volumes | {
            role: cast("Pgan", model.network).synthesise(images)
            for role, model in stand_ins.items()
            if role not in unfit
        }
        return replace(images, volumes={role: volumes[role] for role in card.roles if role in volumes})

    def mask(self, images: Preprocessed, unfit: Collection[Role] = ()) -> NDArray[np.bool_]:
        """The whole tumour on the images' grid, empty if there is none. Raises UnfitInput."""
        assert self.segmenter
        card = self.segmenter.card
        images = self.filled(card, images, unfit)
        if not card.accepts(set(images.volumes)):
            missing = [role for role in card.roles if role not in images.volumes]
            raise UnfitInput(f"The segmenter needs images that are missing: {', '.join(missing)}.")
        return cast("Segmenter", self.segmenter.network).segment(images)

    def completed(self, card: ModelCard, sample: Sample) -> Sample:
        """As the service would give it to the model: the segmenter's mask, or none, replaces the dataset's."""
        if sample.images is None or not self.cards:
            return sample
        mask = sample.mask
        if self.segmenter and reads_tumours(card):
            try:
                mask = self.mask(sample.images, sample.left_out)
            except UnfitInput:
                mask = None
        return replace(sample, images=self.filled(card, sample.images, sample.left_out), mask=mask)


def _has_sources(card: ModelCard, acquired: Collection[Role]) -> bool:
    sources = {role for role in card.roles if role != card.makes}
    return bool(sources & set(acquired)) and sources - set(card.optional_roles) <= set(acquired)

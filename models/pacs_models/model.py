"""A model folder, loaded and ready to answer."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors import SafetensorError
from scipy.special import expit

from pacs_models.aids import MASS_SHOWN, NO_TUMOUR, NOTHING_SHOWS_A_MASS, Aids, require_aids
from pacs_models.card import Head, ModelCard, read_card
from pacs_models.dataset import Dataset
from pacs_models.errors import InputError, NotApplicable, UnfitInput
from pacs_models.finding import Finding, Side
from pacs_models.imaging.grid import PREPROCESSING_VERSION
from pacs_models.networks import network_class
from pacs_models.networks.base import Network, Tensors
from pacs_models.networks.classifier import Classifier
from pacs_models.roles import Role
from pacs_models.sample import Sample
from pacs_models.text.language import language_of
from pacs_models.text.mirror import without_doubtful_sides
from pacs_models.text.population import require_population

EVIDENCE_SENTENCES = 3
LANGUAGES = {"en": "English", "zh": "Chinese", "other": "another language"}


@dataclass(frozen=True)
class Model:
    folder: Path
    card: ModelCard
    network: Network
    aids: Aids = Aids()  # noqa: RUF009

    @property
    def roles(self) -> tuple[Role, ...]:
        """The images that it or its aids read."""
        cards = [self.card, *self.aids.cards] if self.card.roles and "cta" not in self.card.roles else [self.card]
        return tuple(dict.fromkeys(role for card in cards for role in card.roles))

    def predict(self, samples: Sequence[Sample], *, evidence: bool = True) -> list[list[Finding]]:
        """For each sample, a finding per head. A sample that is unfit or outside a task's population abstains."""
        return [self._predict(sample, evidence) for sample in samples]

    def predict_dataset(self, dataset: Dataset, *, evidence: bool = False) -> Iterator[list[Finding]]:
        """The findings of each row in turn."""
        for row in dataset.rows:
            try:
                yield self._predict(dataset.sample(row, self.roles), evidence)
            except UnfitInput as error:
                yield [self.card.abstain(head, "not_analysed", str(error)) for head in self.card.heads]

    def probabilities(self, samples: Sequence[Sample]) -> NDArray[np.float64]:
        """[samples, heads], calibrated, with no gate: for measuring a model, never for a result. Raises UnfitInput."""
        return self._calibrated(self._classifier.infer([self.network.encode(sample) for sample in samples]))

    @property
    def _classifier(self) -> Classifier:
        if not isinstance(self.network, Classifier):
            raise InputError(f"{self.folder} answers no task: it is a {self.card.name} model.")
        return self.network

    def _calibrated(self, outputs: Tensors) -> NDArray[np.float64]:
        slopes, intercepts = np.array([(head.slope, head.intercept) for head in self.card.heads]).T
        return np.asarray(expit(slopes * outputs["logits"].double().numpy() + intercepts))

    def _predict(self, sample: Sample, evidence: bool) -> list[Finding]:
        heads = self.card.heads
        try:
            sample = self.aids.completed(self.card, sample)
        except UnfitInput as error:
            return [self.card.abstain(head, "not_analysed", str(error)) for head in heads]
        refusals = [self._refusal(head, sample) for head in heads]
        if all(refusals):
            return [refusal for refusal in refusals if refusal]
        try:
            self._require_input(sample)
            outputs = self._classifier.infer([self.network.encode(sample)])
            if not outputs["logits"].isfinite().all():
                raise UnfitInput("The model gave no number for this input.")
        except UnfitInput as error:
            return [r or self.card.abstain(h, "not_analysed", str(error)) for h, r in zip(heads, refusals, strict=True)]
        sentences, weights = self._classifier.sentence_weights(sample) if evidence else ([], torch.zeros(0, len(heads)))
        side: Side | None = ("right" if outputs["side"][0] > 0 else "left") if "side" in outputs else None
        findings = []
        for head, refusal, probability, weight in zip(
            heads, refusals, self._calibrated(outputs)[0], weights.T, strict=True
        ):
            positive = bool(probability >= head.threshold)
            answer = Finding(
                task=head.task.name,
                model=self.card.name,
                model_version=self.card.version,
                label=head.task.outcome(positive).label,
                probability=float(probability),
                threshold=head.threshold,
                evidence=_weightiest(sentences, (weight if positive else -weight).tolist(), sample.text or ""),
                side=side if positive else None,
                roles=tuple(role for role in self.card.roles if sample.images and role in sample.images.volumes),
            )
            findings.append(refusal or answer)
        return findings

    def _refusal(self, head: Head, sample: Sample) -> Finding | None:
        try:
            self._require_population(head, sample)
        except NotApplicable as error:
            return self.card.abstain(head, "not_applicable", str(error))
        except UnfitInput as error:
            return self.card.abstain(head, "not_analysed", str(error))
        return None

    def _require_population(self, head: Head, sample: Sample) -> None:
        population, text = head.task.population, sample.text
        if population == "untreated_mass" and self.card.source == "images":
            if sample.mask is not None and not sample.mask.any():
                raise NotApplicable(NO_TUMOUR)
            if sample.mask is None and not sample.text:
                raise NotApplicable(NOTHING_SHOWS_A_MASS)
            text = text or MASS_SHOWN
        require_population(population, text, sample.age)

    def _require_input(self, sample: Sample) -> None:
        card = self.card
        if card.source == "images":
            present = set(sample.images.volumes) if sample.images else set()
            if not card.accepts(present):
                missing = [role for role in card.roles if role not in present]
                needed = [role for role in missing if role not in card.optional_roles] or missing
                raise UnfitInput(f"The model needs images that are missing: {', '.join(needed)}.")
        elif not sample.text:
            raise UnfitInput("There is no report.")
        elif (language := language_of(sample.text)) not in card.languages:
            known = " and ".join(LANGUAGES[name] for name in card.languages)
            raise UnfitInput(f"The report is in {LANGUAGES[language]}, and the model was trained on {known}.")


def _weightiest(sentences: Sequence[str], weights: Sequence[float], report: str) -> tuple[str, ...]:
    ranked = sorted(zip(weights, sentences, strict=True), reverse=True)
    quotable = without_doubtful_sides([sentence for weight, sentence in ranked if weight > 0], report)
    return tuple(dict.fromkeys(quotable))[:EVIDENCE_SENTENCES]


def require_current_preprocessing(card: ModelCard, folder: Path) -> None:
    if card.preprocessing_version not in (None, PREPROCESSING_VERSION):
        raise InputError(
            f"{folder} was trained on preprocessing version {card.preprocessing_version}, "
            f"and this is version {PREPROCESSING_VERSION}. Train it again."
        )


def load_aids(folders: Sequence[Path]) -> Aids:
    require_aids(folders)
    return Aids.among([load_model(folder) for folder in dict.fromkeys(folders)])


def load_model(folder: Path, *, fast: bool = True, aids: Sequence[Path] = ()) -> Model:
    """Needs no internet. With `fast` off, the network stays exactly as it was trained."""
    card = read_card(folder)
    require_current_preprocessing(card, folder)
    architecture = network_class(card.architecture)
    options = architecture.Options.model_validate(card.recipe["network"])
    network = architecture(options, [head.task for head in card.heads], folder)
    try:
        network.load(folder)
    except (OSError, KeyError, RuntimeError, SafetensorError) as error:
        raise InputError(f"The weights in {folder} are missing or damaged, or belong to another card.") from error
    network.to("cuda" if torch.cuda.is_available() else "cpu").eval()
    if fast:
        network.for_inference()
    return Model(folder, card, network, load_aids(aids))

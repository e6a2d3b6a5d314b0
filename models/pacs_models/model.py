"""A model folder, loaded and ready to answer."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors import SafetensorError
from scipy.special import expit

from pacs_models.aids import MASS_SHOWN, NO_TUMOUR, NOTHING_SHOWS_A_MASS, Aids, require_aids
from pacs_models.card import Head, ModelCard, read_card
from pacs_models.dataset import Dataset
from pacs_models.errors import InputError, NotApplicable, UnfitInput, attempt
from pacs_models.finding import Finding, Side
from pacs_models.imaging.grid import PREPROCESSING_VERSION
from pacs_models.networks import network_class
from pacs_models.networks.base import WEIGHTS, Network, Tensors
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
        return list(self._in_batches(samples, evidence))

    def predict_dataset(self, dataset: Dataset, *, evidence: bool = False) -> Iterator[list[Finding]]:
        """The findings of each row in turn."""
        roles = self.roles
        return self._in_batches((attempt(dataset.sample, row, roles) for row in dataset.rows), evidence)

    def probabilities(self, samples: Sequence[Sample]) -> NDArray[np.float64]:
        """[samples, heads], calibrated, with no gate: for measuring a model, never for a result. Raises UnfitInput."""
        encoded = []
        for one in self._classifier.encode_all(samples):
            if isinstance(one, UnfitInput):
                raise one
            encoded.append(one)
        return self._calibrated(self._classifier.infer(encoded))

    @property
    def _classifier(self) -> Classifier:
        if not isinstance(self.network, Classifier):
            raise InputError(f"{self.folder} answers no task: it is a {self.card.name} model.")
        return self.network

    def _calibrated(self, outputs: Tensors) -> NDArray[np.float64]:
        slopes, intercepts = np.array([(head.slope, head.intercept) for head in self.card.heads]).T
        return np.asarray(expit(slopes * outputs["logits"].double().numpy() + intercepts))

    def _in_batches(self, samples: Iterable[Sample | UnfitInput], evidence: bool) -> Iterator[list[Finding]]:
        waiting = iter(samples)
        while batch := list(islice(waiting, self.network.at_once)):
            gated = [self._gated(sample) for sample in batch]
            answers = iter(self._answers([sample for sample, refusals in gated if sample], evidence))
            for sample, refusals in gated:
                others = next(answers) if sample else refusals
                yield [finding for pair in zip(refusals, others, strict=True) if (finding := pair[0] or pair[1])]

    def _gated(self, sample: Sample | UnfitInput) -> tuple[Sample | None, list[Finding | None]]:
        """The sample as the network is to read it, unless every head abstains; and each head's abstention."""
        if isinstance(sample, Sample):
            sample = attempt(self.aids.completed, self.card, sample)
        if isinstance(sample, UnfitInput):
            return None, [*self._not_analysed(sample)]
        refusals = [self._refusal(head, sample) for head in self.card.heads]
        if all(refusals):
            return None, refusals
        if unfit := attempt(self._require_input, sample):
            return None, [first or second for first, second in zip(refusals, self._not_analysed(unfit), strict=True)]
        return sample, refusals

    def _answers(self, samples: Sequence[Sample], evidence: bool) -> Iterator[list[Finding]]:
        encoded = self._classifier.encode_all(samples)
        readable = [one for one in encoded if not isinstance(one, UnfitInput)]
        rows: Iterator[tuple[bool, list[float], float]] = iter(())
        if readable:
            outputs = self._classifier.infer(readable)
            sides = outputs.get("side", torch.zeros(len(readable)))
            columns = outputs["logits"].isfinite().all(1), self._calibrated(outputs), sides
            rows = zip(*(column.tolist() for column in columns), strict=True)
        for sample, one in zip(samples, encoded, strict=True):
            if isinstance(one, UnfitInput):
                yield self._not_analysed(one)
                continue
            finite, probabilities, side = next(rows)
            if finite:
                yield self._findings(sample, probabilities, side, evidence)
            else:
                yield self._not_analysed(UnfitInput("The model gave no number for this input."))

    def _findings(self, sample: Sample, probabilities: list[float], lean: float, evidence: bool) -> list[Finding]:
        heads = self.card.heads
        sentences, weights = self._classifier.sentence_weights(sample) if evidence else ([], None)
        side: Side | None = "right" if lean > 0 else "left" if lean < 0 else None
        findings = []
        for index, (head, probability) in enumerate(zip(heads, probabilities, strict=True)):
            positive, quoted = probability >= head.threshold, tuple[str, ...]()
            if weights is not None:
                quoted = _weightiest(
                    sentences, (weights if positive else -weights)[:, index].tolist(), sample.text or ""
                )
            answer = Finding(
                task=head.task.name,
                model=self.card.name,
                model_version=self.card.version,
                label=head.task.outcome(positive).label,
                probability=probability,
                threshold=head.threshold,
                evidence=quoted,
                side=side if positive else None,
                roles=tuple(role for role in self.card.roles if sample.images and role in sample.images.volumes),
            )
            findings.append(answer)
        return findings

    def _not_analysed(self, cause: UnfitInput) -> list[Finding]:
        return [self.card.abstain(head, "not_analysed", str(cause)) for head in self.card.heads]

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
                causes = " ".join(sample.left_out[role] for role in needed if role in sample.left_out)
                raise UnfitInput(causes or f"The model needs images that are missing: {', '.join(needed)}.")
        elif not sample.text:
            raise UnfitInput("There is no report.")
        elif (language := language_of(sample.text)) not in card.languages:
            known = " and ".join(LANGUAGES[name] for name in card.languages)
            raise UnfitInput(f"The report is in {LANGUAGES[language]}, and the model was trained on {known}.")


def _weightiest(sentences: Sequence[str], weights: Sequence[float], report: str) -> tuple[str, ...]:
    ranked = sorted(zip(weights, sentences, strict=True), reverse=True)
    quotable = without_doubtful_sides([sentence for weight, sentence in ranked if weight > 0], report)
    return tuple(dict.fromkeys(quotable))[:EVIDENCE_SENTENCES]


def version_of(folder: Path) -> str:
    with (folder / WEIGHTS).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:12]


def _wrong_weights(folder: Path) -> InputError:
    return InputError(f"The weights in {folder} are missing or damaged, or belong to another card.")


def require_usable(card: ModelCard, folder: Path) -> None:
    """Other weights of the same shape would load, and answer under this card's task, threshold and version."""
    if not (folder / WEIGHTS).is_file() or version_of(folder) != card.version:
        raise _wrong_weights(folder)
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
    require_usable(card, folder)
    architecture = network_class(card.architecture)
    options = architecture.Options.model_validate(card.recipe["network"])
    network = architecture(options, [head.task for head in card.heads], folder)
    try:
        network.load(folder)
    except (OSError, KeyError, RuntimeError, SafetensorError) as error:
        raise _wrong_weights(folder) from error
    network.to("cuda" if torch.cuda.is_available() else "cpu").eval()
    if fast:
        network.for_inference()
    return Model(folder, card, network, load_aids(aids))

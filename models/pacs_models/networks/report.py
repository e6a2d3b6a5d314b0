"""What every report classifier shares: it reads the findings alone, and weighs their sentences."""

import re
from collections.abc import Sequence
from typing import ClassVar, Literal

from torch import Tensor

from pacs_models.dataset import Row
from pacs_models.errors import UnfitInput, attempt
from pacs_models.networks.base import Tensors
from pacs_models.networks.classifier import Classifier
from pacs_models.sample import Sample
from pacs_models.text.sections import classifier_text, sentences

WORD = re.compile(r"[\u3400-\u9fff]|[^\W_\u3400-\u9fff]+")  # A Chinese character counts as a word.


def findings_of(sample: Sample) -> str:
    findings = classifier_text(sample.text or "")
    if not WORD.search(findings):
        raise UnfitInput("The report has no findings to read.")
    return findings


class ReportClassifier(Classifier):
    source: ClassVar[Literal["report", "images"]] = "report"
    batch_size = 8
    at_once = 512

    def lacks(self, row: Row) -> str | None:
        return None if WORD.search(classifier_text(row.text or "")) else "no findings in its text"

    def encode(self, sample: Sample) -> Tensors:
        return self.encode_texts([findings_of(sample)])[0]

    def encode_all(self, samples: Sequence[Sample]) -> list[Tensors | UnfitInput]:
        findings = [attempt(findings_of, sample) for sample in samples]
        encoded = iter(self.encode_texts([one for one in findings if isinstance(one, str)]))
        return [next(encoded) if isinstance(one, str) else one for one in findings]

    def encode_texts(self, findings: Sequence[str]) -> list[Tensors]:
        raise NotImplementedError

    def part_read(self, findings: str) -> str:
        """The start of the findings, for a network that has no room for all of them."""
        return findings

    def sentence_weights(self, sample: Sample) -> tuple[list[str], Tensor]:
        """By leaving each sentence out in turn. One that was read in part is quoted whole."""
        findings = findings_of(sample)
        parts = sentences(self.part_read(findings))
        texts = [" ".join(parts[:index] + parts[index + 1 :]) for index in range(len(parts) + 1)]
        logits = self.infer(self.encode_texts(texts))["logits"]
        return sentences(findings)[: len(parts)], logits[-1] - logits[:-1]

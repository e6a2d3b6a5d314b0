"""People, places and organisations that nobody told us of, found by a named-entity model."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from pacs_bridge.deidentify.patterns import PLACE_TAIL, without_ordinary_end
from pacs_bridge.deidentify.spans import NAME, PLACE, Span
from pacs_bridge.deidentify.vocabulary import NAMES_A_THING, is_ordinary

DEFAULT_MODEL = "dslim/bert-base-NER"
_STAND_INS = {
    **dict.fromkeys(("PER", "PERSON", "NAME", "PATIENT", "STAFF", "DOCTOR"), NAME),
    **dict.fromkeys(("LOC", "LOCATION", "GPE", "ORG", "ORGANIZATION", "HOSP", "HOSPITAL"), PLACE),
}
_SENTENCE_END = re.compile(r"(?<=[a-z]{4}[.!?])\s+|\n\s*\n|[\u3000-\u9fff\uff00-\uffef]+")
_WORD = re.compile(r"[^\W\d_]+")
_SHOUTED = re.compile(r"\b[A-Z]{2,}(?:[ ,.\n]{1,2}[A-Z]+\b)+")
_REST_OF_WORD = re.compile(r"[A-Za-zÀ-ɏ]*(?:[-'’][A-Z][a-z]+)?")
_INITIAL = re.compile(r"(?: [A-Z]\b(?!-))?")
_AT = re.compile(r"\b(?:at|from|to|in|@)\s(?:the\s|our\s)?$")


class ScrubbingUnavailable(Exception):
    """The named-entity model cannot run, so no text may leave."""


class EntityFinder:
    def __init__(self, model: str | Path) -> None:
        from transformers import AutoModelForTokenClassification, pipeline

        from pacs_models.networks.fast_linear import speed_up
        from pacs_models.networks.pretrained import downloaded, whole_tokenizer

        def load(source: str | Path) -> tuple[Any, Any]:
            weights = AutoModelForTokenClassification.from_pretrained(
                source, use_safetensors=True, output_loading_info=True
            )
            return weights, whole_tokenizer(source)

        try:
            try:  # Once it is cached, nothing is asked of the network.
                (network, loading), tokenizer = load(downloaded(model))
            except (OSError, ValueError):  # A download may have been cut short.
                (network, loading), tokenizer = load(model)
        except (OSError, ValueError) as error:
            raise ScrubbingUnavailable(
                f"The named-entity model {model} cannot be loaded: {str(error).splitlines()[0]}"
            ) from error
        kinds = {_STAND_INS.get(label.rpartition("-")[2].upper()) for label in network.config.id2label.values()}
        if NAME not in kinds or loading["missing_keys"]:
            raise ScrubbingUnavailable(f"{model} is not a named-entity model that was trained to find people.")
        window = min(tokenizer.model_max_length, network.config.max_position_embeddings - 2, 256)
        tokenizer.model_max_length = window
        self._tokenizer = tokenizer
        self._tag = pipeline(
            "token-classification", network, tokenizer=tokenizer, aggregation_strategy="first", stride=window // 4
        )
        speed_up(network, bfloat16=False)  # Rounding would change what it finds from one machine to the next.

    def is_common(self, word: str) -> bool:
        """The model's vocabulary, in order of frequency, has the word whole and before its capitalised form."""
        lower, title = self._tokenizer([f" {word}", f" {word.title()}"], add_special_tokens=False)["input_ids"]
        return len(lower) == 1 and lower != [self._tokenizer.unk_token_id] and (len(title) > 1 or lower < title)

    def find(self, texts: Sequence[str]) -> list[list[Span]]:
        places = [list(_sentences_with_names(text)) for text in texts]
        sentences = sorted({sentence for each in places for _, sentence in each}, key=lambda one: (len(one), one))
        # The model learnt from mixed case, and reads a name in capitals as a company or as nothing.
        calm = [_SHOUTED.sub(lambda match: match[0].title(), sentence) for sentence in sentences]
        tagged = dict(zip(sentences, self._tag(calm, batch_size=8) if calm else [], strict=True))
        return [
            [
                span
                for offset, sentence in each
                for entity in tagged[sentence]
                if (span := _span(text, offset + entity["start"], offset + entity["end"], entity["entity_group"]))
            ]
            for text, each in zip(texts, places, strict=True)
        ]


def _sentences_with_names(text: str) -> Iterator[tuple[int, str]]:
    """Only these go to the model. In the rest every capitalised word is an ordinary one, which would stay anyway."""
    start = 0
    for end, following in [*(match.span() for match in _SENTENCE_END.finditer(text)), (len(text), 0)]:
        sentence = text[start:end]
        if not is_ordinary(" ".join(word for word in _WORD.findall(sentence) if not word.islower())):
            yield start, sentence
        start = following


def _span(text: str, start: int, end: int, label: str) -> Span | None:
    end = _end_of(_REST_OF_WORD, text, end)
    found = text[start:end]
    if not (stand_in := _STAND_INS.get(label.upper())) or is_ordinary(found) or NAMES_A_THING.match(text, end):
        return None
    if stand_in == NAME:
        return without_ordinary_end(text, Span(start, _end_of(_INITIAL, text, end), NAME))
    # Reports are full of abbreviations and Latin that the model takes for companies.
    if found.islower() or (found.isupper() and not _AT.search(text[max(0, start - 12) : start].lower())):
        return None
    return Span(start, _end_of(PLACE_TAIL, text, end), PLACE)


def _end_of(pattern: re.Pattern[str], text: str, at: int) -> int:
    return match.end() if (match := pattern.match(text, at)) else at

"""The words of series descriptions, protocols and orders."""

import re
import unicodedata
from functools import cache, lru_cache
from pathlib import Path
from typing import Literal

from pacs_models.schema import read_yaml

Region = Literal["head", "detail", "carotids", "neck", "other"]

_BREAKS = re.compile(r"(?<=\d)(?=[A-Za-z])|(?<=[a-z]{2})(?=[A-Z][a-z0-9])")
_WORDS = re.compile(r"[a-z0-9]+|[+*]|[^\W_a-z0-9]+")
_LONGEST = 1000  # characters that are read; a DICOM description holds 64


@cache
def _patterns() -> dict[str, dict[str, re.Pattern[str]]]:
    return {
        section: {
            name: re.compile(rf"(?<![a-z])(?:{entries.replace(', ', '|')})(?![a-z])", re.ASCII)
            for name, entries in lists.items()
        }
        for section, lists in read_yaml(Path(__file__).with_suffix(".yaml")).items()
    }


@lru_cache(maxsize=4096)
def _spelt(text: str) -> str:
    bare = "".join(c for c in unicodedata.normalize("NFKD", text[:_LONGEST]) if not unicodedata.combining(c))
    return " ".join(_WORDS.findall(_BREAKS.sub(" ", bare).casefold()))


def says(text: str, word: str, apart_from: str = "") -> bool:
    words, spelt = _patterns()["words"], _spelt(text)
    return bool(words[word].search(words[apart_from].sub("/", spelt) if apart_from else spelt))


def unusable(text: str, modality: str) -> str | None:
    """What the text says the series is, if that is something that no model takes."""
    kinds = [*_patterns()["unusable"].items(), *_patterns().get(f"unusable_{modality.lower()}", {}).items()]
    return next((kind for kind, pattern in kinds if pattern.search(_spelt(text))), None)


def with_contrast(text: str) -> bool | None:
    """None when the text says neither, or both."""
    plain, contrast = says(text, "plain"), says(text, "contrast", apart_from="plain")
    return None if plain == contrast else contrast


def region(text: str) -> Region | None:
    if says(text, "head", apart_from="elsewhere"):
        return "head"
    if says(text, "detail"):
        return "detail"
    if says(text, "carotids"):
        return "carotids"
    if says(text, "spine") or says(text, "elsewhere"):
        return "other"
    return "neck" if says(text, "neck") else None

"""Finding many phrases in a text at once, in time that is linear in the text."""

import functools
import itertools
import re
from collections.abc import Iterable, Iterator
from importlib.resources import files
from typing import Any, Generic, NamedTuple, TypeVar

import yaml

Value = TypeVar("Value")

HAN = "\u3400-\u9fff"
SIZE = "<size>"  # the word that stands for any measurement, such as "3.1 x 2 cm"
_NUMBER = r"\d{1,3}(?:[.,]\d{1,2})?"
_UNIT = r"(?:mm|cm|(?:milli|centi)met(?:er|re)s?|毫米|厘米|公分)"
_LOBE = "(?:front|pariet|tempor|occipit|insul)"
_TOKEN = re.compile(
    rf"(?P<size>(?:{_NUMBER}[ -]?{_UNIT}? ?(?:[x×*]|by) ?){{0,2}}{_NUMBER}[ -]?{_UNIT}(?![a-z2-3²³/]))"
    r"|[lr](?=(?:mca|ica|aca|pca|cca)\b)"  # LMCA
    rf"|{_LOBE}o(?={_LOBE})"  # frontoparietal
    rf"|[{HAN}]|\d+(?:\.\d+)?|[^\W\d_{HAN}]+\d*|[,;:()?/、<>&]"
)


@functools.cache
def read_lexicon(name: str) -> Any:
    source = files("pacs_models.text").joinpath("lexicons", f"{name}.yaml").read_bytes()
    return yaml.load(source, yaml.CSafeLoader)


@functools.cache
def _plain_forms() -> dict[int, str]:
    forms = {code: chr(code - 0xFEE0) for code in range(0xFF01, 0xFF5F)}  # full-width ASCII
    forms |= dict.fromkeys(map(ord, "\t\xa0\u3000\u2002\u2003\u2007\u2009\u202f\u200b\u200c\u200d\ufeff\x00"), " ")
    forms |= dict.fromkeys(map(ord, "\r\v\f\x85\u2028\u2029"), "\n")
    forms |= dict.fromkeys(map(ord, "‐‑‒–—−"), "-")
    forms |= {ord("İ"): "I", ord("【"): "[", ord("】"): "]"}  # İ alone grows when it is lowered.
    return forms | {ord(pair[0]): pair[1] for pair in read_lexicon("language")["traditional"].split()}


def plain(text: str) -> str:
    """The text with one form of each character. Its length is kept, so that an offset holds in both."""
    return text.replace("\r\n", " \n").translate(_plain_forms())


def expand(phrases: str) -> Iterator[str]:
    """Each spelling that a lexicon's line stands for: "tumo(u|)r, mass" gives tumour, tumor and mass."""
    for phrase in phrases.split(", "):
        parts = re.split(r"\(([^()]*)\)", phrase)
        for choice in itertools.product(*(part.split("|") for part in parts)):
            yield " ".join("".join(choice).split())


def spellings(entry: dict[str, Any]) -> Iterator[str]:
    """An entry's phrases in every language."""
    for language in ("en", "zh"):
        if language in entry:
            yield from expand(entry[language])


class Token(NamedTuple):
    word: str
    start: int
    end: int


def tokenize(text: str) -> list[Token]:
    """Lower-case words, numbers, measurements, Chinese characters and the punctuation that bears on meaning."""
    return [
        Token(SIZE if found.lastgroup else found[0], found.start(), found.end())
        for found in _TOKEN.finditer(plain(text).lower())
    ]


def millimetres(measurement: str) -> float:
    """The largest dimension. A number with no unit takes the next one: "3 x 2 cm"."""
    largest, scale = 0.0, 1
    for number, unit in reversed(re.findall(rf"({_NUMBER})[ -]?({_UNIT})?", plain(measurement).lower())):
        if unit:
            scale = 1 if unit[0] in "m毫" else 10
        largest = max(largest, float(number.replace(",", ".")) * scale)
    return round(largest, 2)


class Phrases(Generic[Value]):
    """Phrases with their values. An English phrase also matches with a plural ending."""

    def __init__(self, entries: Iterable[tuple[str, Value]], plurals: bool = True) -> None:
        self._values: dict[tuple[str, ...], list[Value]] = {}
        for phrase, value in entries:
            values = self._values.setdefault(tuple(token.word for token in tokenize(phrase)), [])
            if value not in values:
                values.append(value)
        for words, values in list(self._values.items()) if plurals else ():
            if len(last := words[-1]) > 1 and last.isascii() and (len(last) > 2 or last[-1].isdigit()):
                self._values.setdefault((*words[:-1], last + ("es" if last.endswith(("s", "ch")) else "s")), values)
        self._beginnings = {words[:length] for words in self._values for length in range(1, len(words) + 1)}

    def words(self) -> set[str]:
        return {word for words in self._values for word in words}

    def scan(self, tokens: list[Token]) -> Iterator[tuple[Token, list[Value]]]:
        """The longest phrase at each place, as one token with its values. Other tokens come with none."""
        index = 0
        while index < len(tokens):
            words: tuple[str, ...] = ()
            last, values = index, []
            for end in range(index, len(tokens)):
                words = (*words, tokens[end].word)
                if words not in self._beginnings:
                    break
                if words in self._values:
                    last, values = end, self._values[words]
            word = " ".join(token.word for token in tokens[index : last + 1])
            yield Token(word, tokens[index].start, tokens[last].end), values
            index = last + 1

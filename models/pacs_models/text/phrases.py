"""Finding many phrases in a text at once, in time that is linear in the text."""

import functools
import itertools
import re
from collections.abc import Callable, Iterable, Iterator
from importlib.resources import files
from typing import Any, Generic, TypeVar

import yaml

Value = TypeVar("Value")

HAN = "\u3400-\u9fff"
SIZE = "<size>"  # the word that stands for any measurement, such as "3.1 x 2 cm"
REMEMBERED = 512  # reports: the gate, each model and the result all read the same ones, a batch at a time
_NUMBER = r"\d{1,3}(?:[.,]\d{1,2})?"
_UNIT = r"(?:mm|cm|(?:milli|centi)met(?:er|re)s?|毫米|厘米|公分)"
_SPACED = "{} {}".format
_LOBE = "(?:front|pariet|tempor|occipit|insul)"
_TOKEN = re.compile(
    r" ?([lr](?=(?:mca|ica|aca|pca|cca)\b)"  # LMCA
    rf"|{_LOBE}o(?={_LOBE})"  # frontoparietal
    rf"|[^\W\d_{HAN}]+\d*|[{HAN},;:()?/、<>&]"
    rf"|((?:{_NUMBER}[ -]?{_UNIT}? ?(?:[x×*]|by) ?){{0,2}}{_NUMBER}[ -]?{_UNIT}(?![a-z2-3²³/]))"
    r"|\d+(?:\.\d+)?)"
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
    if text.isascii() and text.isprintable():
        return text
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


class Tokens:
    """Lower-case words, numbers, measurements, Chinese characters and the punctuation that bears on meaning."""

    def __init__(self, text: str) -> None:
        self._found = list(_TOKEN.finditer(plain(text).lower()))
        self.words = [SIZE if found[2] else found[1] for found in self._found]

    def span(self, first: int, last: int) -> tuple[int, int]:
        """Where these words and those between them stand in the text."""
        return self._found[first].start(1), self._found[last].end()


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
        self.values: dict[str, list[Value]] = {}  # by a phrase's words, joined with spaces
        for phrase, value in entries:
            values = self.values.setdefault(" ".join(Tokens(phrase).words), [])
            if value not in values:
                values.append(value)
        for phrase, values in list(self.values.items()) if plurals else ():
            if len(last := phrase.rpartition(" ")[2]) > 1 and last.isascii() and (len(last) > 2 or last[-1].isdigit()):
                self.values.setdefault(phrase + ("es" if last.endswith(("s", "ch")) else "s"), values)
        self._beginnings = {part for phrase in self.values for part in itertools.accumulate(phrase.split(), _SPACED)}

    def words(self) -> set[str]:
        return {word for phrase in self.values for word in phrase.split()}

    def find(self, words: list[str], parted: Callable[[int], object] | None = None) -> Iterator[tuple[int, int, str]]:
        """The longest phrase at each place, with its first and last word. None runs on into a word that is `parted`."""
        reached = -1
        for first, phrase in enumerate(words):
            if phrase not in self._beginnings or first <= reached:
                continue
            last, longest = first, None
            while True:
                if phrase in self.values:
                    longest = first, last, phrase
                last += 1
                if last == len(words) or (phrase := f"{phrase} {words[last]}") not in self._beginnings:
                    break
                if parted and parted(last):
                    break
            if longest:
                reached = longest[1]
                yield longest

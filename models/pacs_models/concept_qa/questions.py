"""What the model is asked of each sentence, in extraction and in training alike."""

import re
from typing import NamedTuple

Span = tuple[int, int]  # offsets in the sentence

# Stage one finds the entities.
ENTITIES = {
    "finding": "What abnormality is mentioned?",
    "device": "What medical device is mentioned?",
    "anatomy": "What part of the body is mentioned?",
    "trigger": "What preposition gives a location?",
}
# Stage two links them to each finding and device, and finds its attributes.
LINKS = {
    "location": "Where is the {}?",
    "side": "Is the {} on the left or right?",
    "negation": "What word says that the {} is absent?",
    "uncertainty": "What word says that the {} is uncertain?",
    "size": "How large is the {}?",
}
_ORDINALS = ("", "second ", "third ", "fourth ", "last ")


class Question(NamedTuple):
    text: str
    sentence: str


def occurrences(sentence: str, words: str) -> list[Span]:
    """Where the words stand whole, in any letter case."""
    before = "(?<![A-Za-z0-9])" if words[0].isascii() else ""
    after = "(?![A-Za-z0-9])" if words[-1].isascii() else ""
    return [found.span() for found in re.finditer(f"{before}{re.escape(words)}{after}", sentence, re.IGNORECASE)]


def entity_question(entity: str, sentence: str) -> Question:
    return Question(ENTITIES[entity], sentence)


def link_question(link: str, sentence: str, finding: Span) -> Question:
    """A finding whose word comes twice in the sentence is told apart as "the second occlusion"."""
    words = sentence[slice(*finding)]
    earlier = sum(start < finding[0] for start, _ in occurrences(sentence, words))
    return Question(LINKS[link].format(_ORDINALS[min(earlier, len(_ORDINALS) - 1)] + words.lower()), sentence)

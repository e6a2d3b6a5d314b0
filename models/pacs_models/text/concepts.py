"""The concepts of a report, by the lexicons."""

import re

from pacs_models.text.concept import Concept, Laterality
from pacs_models.text.sections import classifier_text, sentences

__all__ = ["Concept", "extract"]

_FINDINGS = {"mass": "mass(?! effect)|lesion|tumou?r|占位|肿块", "occlusion": "occlu|闭塞", "stenosis": "stenos|狭窄"}
_ANATOMY = {"frontal lobe": "frontal|额叶", "temporal lobe": "temporal|颞叶", "M1": "m1", "M2": "m2", "ICA": r"\bica"}


def extract(text: str) -> list[Concept]:
    concepts = []
    for sentence in sentences(classifier_text(text)):
        low = sentence.lower()
        side: Laterality | None = (
            "left" if re.search("left|左", low) else "right" if re.search("right|右", low) else None
        )
        anatomy = next((name for name, words in _ANATOMY.items() if re.search(words, low)), None)
        for name, words in _FINDINGS.items():
            if found := re.search(words, low):
                negated = bool(re.search(r"\bno\b|without|未见", low[: found.start()]))
                concepts.append(Concept(name, anatomy, side, negated, sentence=sentence))
    return concepts

"""From the model's answers to concepts. The lexicons only put names to the words that it chose."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from pacs_models.concept_qa.network import DEFAULT_MODEL, SpanReader
from pacs_models.concept_qa.questions import ENTITIES, LINKS, Question, Span, entity_question, link_question
from pacs_models.networks.fast_linear import speed_up
from pacs_models.text.assertion import Assertion
from pacs_models.text.concepts import Concept, concepts_of
from pacs_models.text.lexicon import Mention, Term, mentions
from pacs_models.text.linking import qualified_by, statements
from pacs_models.text.phrases import millimetres
from pacs_models.text.places import Place, find_sites, side_of
from pacs_models.text.sections import Passage, passages
from pacs_models.text.statement import Statement

Answers = dict[Question, list[Span]]


class Entity(NamedTuple):
    span: Span
    term: Term
    opposite: bool  # its own word denies it: "patent"


def _within(words: Sequence[Mention], spans: Sequence[Span]) -> list[Mention]:
    return [word for word in words if any(word.start < end and start < word.end for start, end in spans)]


class QaExtractor:
    """Until it is fine-tuned the model answers every question, so an answer counts only if the lexicons know it."""

    def __init__(self, model: str | Path = DEFAULT_MODEL) -> None:
        self.reader = SpanReader(model)
        speed_up(self.reader.model, bfloat16=False)
        self.tuned = self.reader.card is not None

    def extract(self, text: str) -> list[Concept]:
        """The same as `pacs_models.text.concepts.extract` gives."""
        report = passages(text)
        sentences = {passage.text for passage in report if passage.section in ("findings", "impression")}
        answers = self.reader.answer([entity_question(name, one) for one in sorted(sentences) for name in ENTITIES])
        entities: dict[str, list[Entity]] = defaultdict(list, {one: self._entities(one, answers) for one in sentences})
        links = [
            link_question(name, sentence, entity.span)
            for sentence in sorted(sentences)
            for entity in entities[sentence]
            for name in LINKS
        ]
        answers |= self.reader.answer(links)

        def link(passage: Passage, words: Sequence[Mention], in_neck: bool) -> Iterator[Statement]:
            return (self._statement(passage, words, in_neck, entity, answers) for entity in entities[passage.text])

        return concepts_of(statements(report, link))

    def _entities(self, sentence: str, answers: Answers) -> list[Entity]:
        words, found = mentions(sentence), {}
        for kind in ("finding", "device"):
            for span in answers[entity_question(kind, sentence)]:
                touched = _within(words, [span])
                known = [(word, word.term) for word in touched if word.term and word.is_finding]
                for word, term in known:
                    found[word.start] = Entity((word.start, word.end), term, word.has("opposite"))
                if self.tuned and touched and not known:
                    whole = touched[0].start, touched[-1].end
                    term = Term(sentence[slice(*whole)].lower(), "device" if kind == "device" else "finding")
                    found.setdefault(whole[0], Entity(whole, term, False))
        return [found[start] for start in sorted(found)]

    def _statement(
        self, passage: Passage, words: Sequence[Mention], in_neck: bool, entity: Entity, answers: Answers
    ) -> Statement:
        sentence = passage.text
        said = {name: _within(words, answers[link_question(name, sentence, entity.span)]) for name in LINKS}
        anatomy, triggers = (
            _within(words, answers[entity_question(name, sentence)]) for name in ("anatomy", "trigger")
        )
        # A link must end on anatomy that stage one found, unless stage one is untuned.
        linked = [word for word in said["location"] if word in anatomy or not self.tuned]
        sites = [
            site for site in find_sites(words, in_neck) if any(w in linked for w in words[site.first : site.last + 1])
        ]
        side = side_of(said["side"])
        places = [place._replace(side=place.side or side) for site in sites for place in site.places]
        trigger = next((site.trigger for site in sites if site.trigger in {word.word for word in triggers}), None)
        size = next((millimetres(sentence[word.start : word.end]) for word in said["size"] if word.is_size), None)
        denied = any(self.tuned or word.has("no", "not", "no_after") for word in said["negation"])
        hedged = any(
            self.tuned or word.has("maybe", "maybe_after", "remote", "remote_after") for word in said["uncertainty"]
        )
        negated = denied or entity.opposite
        if entity.opposite and any(word.word == "not" for word in said["negation"]):
            negated = False
        index = next(index for index, word in enumerate(words) if word.start == entity.span[0])
        return Statement(
            entity.term,
            () if entity.term.placeless else tuple(places or [Place(None, side)]),
            Assertion(negated, hedged, remote=False, historical=qualified_by(words, index, "old"), diagnosis=False),
            passage,
            size if entity.term.sized and not negated else None,
            trigger,
            further=qualified_by(words, index, "further"),
            repeats=qualified_by(words, index, "definite"),
        )

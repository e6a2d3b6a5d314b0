"""The second stage of extraction: each finding of a report with its places, size and assertion."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from pacs_models.text.assertion import Assertions
from pacs_models.text.lexicon import Mention, mentions
from pacs_models.text.phrases import SIZE, millimetres
from pacs_models.text.places import find_sites, places_of
from pacs_models.text.revision import revised
from pacs_models.text.sections import Passage
from pacs_models.text.statement import MASSES, Statement

# From a sentence, its words and whether it stands under a heading for the neck.
Linker = Callable[[Passage, Sequence[Mention], bool], Iterable[Statement]]


def _label_end(words: Sequence[Mention]) -> int:
    """Where the label of "Haemorrhage: none" ends; 0 if the sentence has none."""
    for index, word in enumerate(words[:8]):
        if word.word == ":":
            return index
        if word.has("verb", "no", "not", "stop", "diagnosis", "maybe", "remote") or word.is_size:
            break
    return 0


def _label_says(words: Sequence[Mention], colon: int, index: int) -> bool | None:
    """Whether a finding in a label is affirmed or denied; None if the label only names a topic."""
    body = words[colon + 1 :]
    denies = bool(body) and (body[0].has("no", "no_after", "not") or body[0].word in ("negative", "normal"))
    if any(word.term is words[index].term for word in body) or (denies and any(word.is_finding for word in body)):
        return None
    if denies:
        return False
    topics = any(word.has("and") for word in words[:colon]) and not any(word.is_side for word in words[:colon])
    alone = not body and not any(word.is_side for word in words[:colon])
    return None if topics or alone else True


def _sizes(sentence: str, words: Sequence[Mention]) -> dict[int, float]:
    """The size of each finding that has one, by its index; under -1, a size that belongs to an earlier sentence."""
    sizes: dict[int, float] = {}
    for index, word in [(index, word) for index, word in enumerate(words) if word.word == SIZE]:
        sized = [at for at, other in enumerate(words) if other.term and other.term.sized]
        following = words[index + 1 : index + 2]
        if (index and words[index - 1].has("bound")) or any(w.has("distance") for w in following):
            continue
        owner = None
        for ahead in range(index + 1, min(index + 10, len(words))):
            later = words[ahead]
            if later.has("with", "verb", "stop", "diagnosis", "and") or (later.has("trigger") and later.word != "of"):
                break
            if later.word == ")" or (later.word == "," and (later.is_chinese or words[index - 1].is_chinese)):
                break
            if ahead in sized and (owner is None or ahead == owner + 1):  # "a 3 cm cystic mass"
                owner = ahead
            elif owner is not None:
                break
        if index and words[index - 1].has("measures"):
            owner = None
        if owner is None:
            earlier = [at for at in sized if at < index]
            masses = [at for at in earlier if (term := words[at].term) and term.group in MASSES and at not in sizes]
            shifted = earlier and (term := words[earlier[-1]].term) and term.placeless
            measured = any(w.has("measures") for w in words[:index]) and not any(w.term for w in words[:index])
            owner = (
                earlier[-1]
                if shifted
                else masses[0]
                if masses
                else earlier[-1]
                if earlier
                else -1
                if measured
                else None
            )
        if owner is not None:
            sizes.setdefault(owner, millimetres(sentence[word.start : word.end]))
    return sizes


def qualified_by(words: Sequence[Mention], index: int, cue: str) -> bool:
    for word in reversed(words[max(0, index - 6) : index]):
        if word.has(cue):
            return True
        if word.has("verb", "stop", "with", "no", "and", "diagnosis", "trigger") or word.word == ",":
            break
        if cue == "definite" and word.word in ("a", "an"):  # "On CT of the head a mass"
            break
    return False


def by_lexicon(passage: Passage, words: Sequence[Mention], in_neck: bool) -> Iterator[Statement]:
    if not (
        findings := [(index, word, word.term) for index, word in enumerate(words) if word.is_finding and word.term]
    ):
        return
    stated, sites, colon = Assertions(words), find_sites(words, in_neck), _label_end(words)
    sizes, denied = _sizes(passage.text, words), {site.first for site in sites if stated[site.first].negated}
    elsewhere = max((index for index, word in enumerate(words) if word.word == "elsewhere"), default=-1)
    for index, word, term in findings:
        assertion = stated[index]
        if index < colon:
            says = _label_says(words, colon, index)
            if says is None:
                continue
            assertion = replace(assertion, negated=not says)
        # A place that is denied ("does not involve the thalamus") is no site of what is affirmed.
        usable = [site for site in sites if assertion.negated or site.first not in denied or site.last < index]
        places, trigger = ([], None) if term.placeless else places_of(words, usable, index, assertion.negated)
        if term.only_in_vessels or (
            word.has("opposite") and term.group == "vascular"
        ):  # Cisterns and airways are patent too.
            places = [place for place in places if place.term and place.term.group == "vessel"]
            if not places:
                continue
        yield Statement(
            term,
            tuple(places),
            assertion,
            passage,
            None if assertion.negated else sizes.get(index),
            trigger,
            further=qualified_by(words, index, "further") or index < elsewhere,
            repeats=qualified_by(words, index, "definite") or (index == 0 and word.is_chinese),
            several=qualified_by(words, index, "several"),
        )


def _balance(words: Sequence[Mention]) -> int:
    """Mentions of the head, less those of the rest of the body."""
    named = [word.term for word in words if word.term and word.term.name != "skull and face"]
    head = sum(not term.anywhere and term.group not in ("outside", "mass", "lesion") for term in named)
    return head - sum(term.group == "outside" for term in named)


def statements(passages: Sequence[Passage], link: Linker = by_lexicon) -> list[Statement]:
    """`link` reads one sentence. What needs the whole report is done here: the body part, and an addendum's changes."""
    read = [(passage, words, _balance(words)) for passage in passages for words in [mentions(passage.text)]]
    of_head = sum(balance for passage, _, balance in read if passage.section != "history") >= 0
    found: list[Statement] = []
    region, block = 0, -1  # the balance of the last label, such as "CTA neck:", which holds for what follows it
    for passage, words, balance in read:
        colon = _label_end(words)
        if passage.block != block:
            region, block = 0, passage.block
        if not colon and len(words) <= 4 and not passage.text.endswith((".", "。")):
            colon = 0 if any(word.is_finding for word in words) else len(words)
        if colon:
            region = _balance(words[:colon])
        elsewhere = (balance or region or (1 if of_head else -1)) < 0
        for statement in link(passage, words, region < 0):
            certain = [place for place in statement.places if place.outside or (place.term and not place.term.anywhere)]
            general = statement.term.anywhere or statement.term.group in ("mass", "lesion")
            outside = all(place.outside for place in certain) if certain else elsewhere and general
            found.append(
                replace(statement, outside=True) if outside and statement.term.name != "craniotomy" else statement
            )
        if (size := _sizes(passage.text, words).get(-1)) is not None:  # "It measures 3 cm."
            for at in range(len(found) - 1, max(len(found) - 8, -1), -1):
                if found[at].term.sized and found[at].affirmed and not found[at].term.placeless:
                    found[at] = replace(found[at], size_mm=found[at].size_mm or size)
                    break
        if (
            colon
            and colon + 1 < len(words)
            and not any(word.word in ("cta", "ct", "mra", "mri") for word in words[:colon])
        ):
            region = 0  # "Orbits: normal." says nothing of the next line.
    return revised(found, [words for passage, words, _ in read if passage.in_addendum])

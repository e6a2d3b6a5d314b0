"""The second stage of extraction: each finding of a report with its places, size and assertion."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from pacs_models.text.assertion import Assertion, assertions
from pacs_models.text.lexicon import Mention, Term, mentions
from pacs_models.text.phrases import millimetres
from pacs_models.text.places import Laterality, Place, find_sites, places_of
from pacs_models.text.sections import Passage

MASSES = ("mass", "lesion", "intra_axial_tumour", "extra_axial_tumour", "metastasis")


@dataclass(frozen=True)
class Statement:
    """One mention of a finding or device, in any section and any part of the body."""

    term: Term
    places: tuple[Place, ...]
    assertion: Assertion
    passage: Passage
    size_mm: float | None = None
    trigger: str | None = None
    outside: bool = False  # not of the brain
    further: bool = False  # "no other lesion", "an incidental meningioma"
    repeats: bool = False  # "the lesion", of one already described

    @property
    def affirmed(self) -> bool:
        return not self.assertion.negated and not self.assertion.remote

    def lies_in(self, *groups: str) -> bool:
        return any(place.term and place.term.group in groups for place in self.places)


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
    sized = [index for index, word in enumerate(words) if word.term and word.term.sized]
    for index, word in enumerate(words):
        following = words[index + 1 : index + 2]
        if not word.is_size or (index and words[index - 1].has("bound")) or any(w.has("distance") for w in following):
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


def _qualified_by(words: Sequence[Mention], index: int, cue: str) -> bool:
    for word in reversed(words[max(0, index - 6) : index]):
        if word.has(cue):
            return True
        if word.has("verb", "stop", "with", "no", "and", "diagnosis") or word.word == "," or word.has("trigger"):
            break
    return False


def _in_sentence(passage: Passage, words: Sequence[Mention], in_neck: bool) -> Iterator[Statement]:
    stated, sites, colon = assertions(words), find_sites(words, in_neck), _label_end(words)
    sizes = _sizes(passage.text, words)
    for index, word in enumerate(words):
        term, assertion = word.term, stated[index]
        if term is None or not word.is_finding:
            continue
        if index < colon:
            says = _label_says(words, colon, index)
            if says is None:
                continue
            assertion = replace(assertion, negated=not says)
        # A place that is denied ("does not involve the thalamus") is no site of what is affirmed.
        usable = [site for site in sites if assertion.negated or not stated[site.first].negated or site.last < index]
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
            further=_qualified_by(words, index, "further") or any(w.word == "elsewhere" for w in words[index:]),
            repeats=_qualified_by(words, index, "definite") or (index == 0 and word.is_chinese),
        )


def _balance(words: Sequence[Mention]) -> int:
    """Mentions of the head, less those of the rest of the body."""
    named = [word.term for word in words if word.term and word.term.name != "skull and face"]
    head = sum(not term.anywhere and term.group not in ("outside", "mass", "lesion") for term in named)
    return head - sum(term.group == "outside" for term in named)


def statements(passages: Sequence[Passage]) -> list[Statement]:
    read = [(passage, mentions(passage.text)) for passage in passages]
    of_head = sum(_balance(words) for passage, words in read if passage.section != "history") >= 0
    found: list[Statement] = []
    region, block = 0, -1  # the balance of the last label, such as "CTA neck:", which holds for what follows it
    for passage, words in read:
        colon = _label_end(words)
        if passage.block != block:
            region, block = 0, passage.block
        if not colon and len(words) <= 4 and not passage.text.endswith((".", "。")):
            colon = 0 if any(word.is_finding for word in words) else len(words)
        if colon:
            region = _balance(words[:colon])
        elsewhere = (_balance(words) or region or (1 if of_head else -1)) < 0
        for statement in _in_sentence(passage, words, in_neck=region < 0):
            certain = [place for place in statement.places if place.outside or (place.term and not place.term.anywhere)]
            general = statement.term.anywhere or statement.term.group in ("mass", "lesion")
            outside = all(place.outside for place in certain) if certain else elsewhere and general
            found.append(replace(statement, outside=outside and statement.term.name != "craniotomy"))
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
    return _revised(found, [words for passage, words in read if passage.in_addendum])


def _subject(statement: Statement) -> str:
    return "mass" if statement.term.group in ("mass", "lesion") else statement.term.name


def _overrules(later: Statement, earlier: Statement, correcting: bool) -> bool:
    theirs, ours = (
        {place.term for place in one.places if place.term and not place.term.vague} for one in (later, earlier)
    )
    their_sides, our_sides = ({place.side for place in one.places} - {None} for one in (later, earlier))
    same_place = not theirs or not ours or bool(theirs & ours)
    same_side = not their_sides or not our_sides or bool(their_sides & our_sides)
    if later.assertion.negated != earlier.assertion.negated:
        return same_place and same_side
    moved = not same_side or (correcting and not same_place)
    return moved and not later.assertion.negated and (correcting or later.repeats)


def _revised(found: list[Statement], addendum: Sequence[Sequence[Mention]]) -> list[Statement]:
    """Without what an addendum takes back."""
    correcting = any(word.has("correction") for words in addendum for word in words)
    latest: dict[str, dict[object, Statement]] = {}
    kept = []
    for _, statement in sorted(enumerate(found), key=lambda pair: (pair[1].passage.in_addendum, pair[0]), reverse=True):
        subject = _subject(statement)
        rivals = [*latest.get(subject, {}).values()]
        if statement.term.group == "intra_axial_tumour":  # "There is no mass" takes the glioma back too.
            rivals += latest.get("mass", {}).values()
        later = [one for one in rivals if one.passage.block != statement.passage.block]
        if any(_overrules(one, statement, correcting) for one in later):
            continue
        kept.append(statement)
        counts = not (statement.further or statement.outside or statement.assertion.remote)
        if statement.passage.in_addendum and statement.passage.section != "history" and counts:
            said = latest.setdefault(subject, {})
            if len(said) < 50:
                said.setdefault((statement.places, statement.assertion.negated), statement)
    kept.reverse()
    # "For left read right" names no finding, so no earlier side can be trusted.
    if correcting and any(word.is_side for words in addendum for word in words):
        sided = {place.side for one in kept if one.passage.in_addendum and one.affirmed for place in one.places} - {
            None
        }
        kept = [one if one.passage.in_addendum else _doubt_sides(one, sided) for one in kept]
    return kept


def _doubt_sides(statement: Statement, trusted: set[Laterality | None]) -> Statement:
    places = tuple(place if place.side in trusted else place._replace(side=None) for place in statement.places)
    return replace(statement, places=places)

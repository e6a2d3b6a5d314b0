"""The places that a sentence names, each with its side, and which of them belong to a finding."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, NamedTuple

from pacs_models.text.lexicon import Mention, Term

Laterality = Literal["left", "right", "bilateral"]  # the patient's


class Place(NamedTuple):
    term: Term | None
    side: Laterality | None
    outside: bool = False  # not in the brain, its coverings or its vessels


@dataclass(frozen=True)
class Site:
    """A run of words that names places: "the M1 segment of the left MCA and the right ICA"."""

    first: int
    last: int
    places: tuple[Place, ...]
    trigger: str | None  # the word that leads to it
    beside: bool  # it is displaced or touched, not occupied


def side_of(words: Sequence[Mention]) -> Laterality | None:
    named = {side for word in words if word.is_side for side in ("left", "right", "bilateral") if word.has(side)}
    if not named:
        return None
    return "left" if named == {"left"} else "right" if named == {"right"} else "bilateral"


def _joins(word: Mention) -> bool:
    return word.has("and", "or") or word.word == ","


def _places(words: Sequence[Mention], in_neck: bool) -> tuple[Place, ...]:
    items: list[list[Mention]] = [[]]
    for word, following in zip(words, [*words[1:], words[-1]], strict=True):
        if not _joins(word):
            items[-1].append(word)
        elif any(one.is_anatomy for one in items[-1]) and not (
            items[-1][-1].is_side and following.is_side
        ):  # "left and right ICA" is one item
            items.append([])
    sides = [side_of(item) for item in items]
    # "The M1 and M2 segments of the left MCA" and "the ACA and MCA on the left" name their side last.
    last_words = [word for word in items[-1] if word.is_side or word.is_anatomy]
    carried = sides[-1] if last_words and not last_words[0].is_side else None
    places = []
    for item, side in zip(items, sides, strict=True):
        named = [word.term for word in item if word.term]
        if any(word.has("in_neck") for word in item):
            in_neck = True
        elif any(word.has("in_head") or word.word == "intracranial" for word in item):
            in_neck = False
        carried = side or carried
        outside = any(term.group == "outside" for term in named)
        for term in named:
            sided = side or (None if term.midline else carried)
            places.append(Place(term, sided, outside or (in_neck and term.also_in_neck)))
    wholes = {place.term.part_of for place in places if place.term}
    places = [place for place in places if place.term and place.term.name not in wholes]
    # "Extra-axial" and "intra-axial" say what no lobe does, so they stay.
    exact = [place for place in places if place.term and (not place.term.vague or place.term.name.endswith("axial"))]
    if not any(place.term and not place.term.vague for place in exact):
        exact = exact or places
    return tuple(dict.fromkeys(exact)) or (Place(None, side_of(words), in_neck and side_of(words) is None),)


def _extent(words: Sequence[Mention], first: int) -> int:
    """The last word of the site that begins here."""
    last, last_joint = first, None
    for index in range(first + 1, len(words)):
        word = words[index]
        trailing_side = word.word == "on" and any(later.is_side for later in words[index + 1 : index + 3])
        if word.word == "," and words[first].is_chinese:
            break
        if word.is_anatomy or word.is_side or word.has("in_neck", "in_head"):
            last = index
        elif _joins(word):
            last_joint = last if last_joint is None or last > last_joint else last_joint
        elif not (word.has("filler") or trailing_side or word.word == "in"):
            # In "occlusion of the left M1 and right ICA stenosis" the last place has a finding of its own.
            own_finding = word.is_finding and _trigger(words, first) is not None
            own_verb = (
                word.has("verb") and word.word in ("is", "are") and any(w.word == "," for w in words[first:index])
            )
            if last_joint is not None and last_joint < last and (own_finding or (own_verb and _trigger(words, first))):
                return last_joint
            break
    return last


def _trigger(words: Sequence[Mention], first: int) -> str | None:
    for word in reversed(words[max(0, first - 6) : first]):
        if word.has("trigger", "extends"):
            return word.word
        if not word.has("filler"):
            break
    return None


def find_sites(words: Sequence[Mention], in_neck: bool = False) -> list[Site]:
    sites, index, beside = [], 0, False
    while index < len(words):
        word = words[index]
        if not word.term and not word.cues:
            beside = beside and word.word != ","
        elif word.is_anatomy or word.is_side or word.has("in_neck", "in_head"):
            last = _extent(words, index)
            places = _places(words[index : last + 1], in_neck)
            if places != (Place(None, None),):
                sites.append(Site(index, last, places, _trigger(words, index), beside))
            index, beside = last, False
        elif word.has("beside"):
            beside = True
        elif word.is_finding or word.has("stop"):
            beside = False
        index += 1
    return sites


def _qualifies(words: Sequence[Mention], site: Site, finding: int) -> bool:
    """Whether the site stands before the finding in one noun phrase: "left frontal enhancing mass"."""
    between = words[site.last + 1 : finding]
    breaks = ("trigger", "verb", "with", "stop", "no", "not", "diagnosis", "maybe", "and", "or", "beside")
    return len(between) <= 5 and not any(word.has(*breaks) or word.word in (",", ":") for word in between)


def _is_taken(words: Sequence[Mention], site: Site) -> bool:
    """Whether the site qualifies a later finding."""
    later = next((index for index in range(site.last + 1, len(words)) if words[index].is_finding), None)
    return later is not None and _qualifies(words, site, later)


def _following(words: Sequence[Mention], sites: Sequence[Site], finding: int) -> Site | None:
    site = next((site for site in sites if site.first > finding), None)
    if site is None or site.beside:
        return None
    between = words[finding + 1 : site.first]
    if not between and not words[finding].is_chinese:  # "enhancing left insular mass"
        return site
    if any(word.has("stop") for word in between) or (_is_taken(words, site) and site.trigger is None):
        return None
    if words[finding].is_chinese:
        return site if site.trigger else None
    if any(word.has("no") for word in between):
        return None
    # After a comma or an "and", a site with no trigger begins a new statement unless it closes this one.
    if site.trigger is None and any(_joins(word) for word in between):
        closes = site.last + 1 == len(words) or words[site.last + 1].word in (",", ")", "lobe")
        return site if closes else None
    return site


def _preceding(words: Sequence[Mention], sites: Sequence[Site], finding: int) -> Site | None:
    for site in reversed(sites):
        if site.last < finding and not site.beside:
            between = words[site.last + 1 : finding]
            parted = any(
                word.has("stop", "beside") and not word.word.startswith(("there", "which")) for word in between
            )
            return None if parted else site
    return None


def _own_sites(words: Sequence[Mention], sites: Sequence[Site], finding: int, negated: bool) -> list[Site]:
    """The sites of the finding at this index. There are two in "a left-sided mass in the thalamus"."""
    before, after = _preceding(words, sites, finding), _following(words, sites, finding)
    if before and _qualifies(words, before, finding):
        inexact = all(place.term is None or place.term.vague for place in before.places)
        return [before, after] if after and inexact else [before]
    if after and not (before and words[finding].is_chinese and after.trigger == "累 及"):
        # "The left M1 is occluded at its junction with the ICA": the subject is the site.
        is_subject = (
            before and before.trigger is None and any(w.word in ("is", "are") for w in words[before.last : finding])
        )
        joined = before and any(_joins(w) or w.has("with", "stop") for w in words[before.last + 1 : finding])
        return [before] if before and is_subject and not joined else [after]
    if before is None:
        return []
    # In "a left frontal mass, no haemorrhage" the denial is not of that lobe alone.
    between = words[before.last + 1 : finding]
    denied_anew = negated and any(a.word in (",", "and") and b.has("no") for a, b in pairwise(between))
    return [] if denied_anew else [before]


def _refined(first: Site, second: Site) -> list[Place]:
    side = first.places[0].side
    if all(place.term is None for place in second.places):
        return [place._replace(side=place.side or second.places[0].side) for place in first.places]
    axial = [place for place in first.places if place.term and place.term.name.endswith("axial")]
    return axial + [place._replace(side=place.side or side) for place in second.places]


def _is_vessel(place: Place) -> bool:
    return place.term is not None and place.term.group == "vessel"


def places_of(
    words: Sequence[Mention], sites: Sequence[Site], finding: int, negated: bool
) -> tuple[list[Place], str | None]:
    """Where the finding at this index is, and the word that says so."""
    own = _own_sites(words, sites, finding, negated)
    if not own:
        return [], None
    places = _refined(*own) if len(own) == 2 else list(own[0].places)
    earlier = [site for site in sites if site.last < own[0].first]
    if places[0].term is None and earlier and own[0].last < finding:  # "The right M1 is patent, but the left is not."
        places = [place._replace(side=places[0].side) for place in earlier[-1].places if _is_vessel(place)] or places
    reached = max(finding, own[-1].last)
    for site in (site for site in sites if site.first > reached):
        between = words[reached + 1 : site.first]
        if not any(word.has("extends") for word in between) or any(
            word.is_finding or word.has("no", "not") for word in between
        ):
            break
        # A clot stays on its side; a tumour may not.
        side = places[-1].side if _is_vessel(places[-1]) else None
        places += [p._replace(side=p.side or (side if p.term and not p.term.midline else None)) for p in site.places]
        reached = site.last
    return places, next((site.trigger for site in own if site.trigger), None)

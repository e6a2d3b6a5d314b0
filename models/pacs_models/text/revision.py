"""An addendum has the last word."""

from collections.abc import Sequence
from dataclasses import replace

from pacs_models.text.lexicon import Mention
from pacs_models.text.places import Laterality
from pacs_models.text.statement import Statement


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


def revised(found: list[Statement], addendum: Sequence[Sequence[Mention]]) -> list[Statement]:
    """Without what an addendum takes back."""
    if not addendum:
        return found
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

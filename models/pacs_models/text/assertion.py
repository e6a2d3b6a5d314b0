"""How firmly a sentence states each thing in it: denied, hedged, merely raised, or past."""

from collections.abc import Sequence
from dataclasses import dataclass

from pacs_models.text.lexicon import Mention, mentions


@dataclass(frozen=True, slots=True)
class Assertion:
    negated: bool
    uncertain: bool
    remote: bool  # only to be looked for, planned or put last; implies uncertain
    historical: bool
    diagnosis: bool  # offered as what something is: "consistent with abscess"


def _list_goes_on(words: Sequence[Mention], comma: int) -> bool:
    """Whether an "or" closes the list that this comma is in."""
    for word in words[comma + 1 :]:
        if word.has("or"):
            return True
        if word.has("stop", "verb", "with", "no", "not", "diagnosis", "maybe"):
            break
    return False


def _opens_statement(words: Sequence[Mention], index: int) -> bool:
    """Whether what follows a comma or an "and" is a statement of its own, not the next item of a list."""
    if index + 1 == len(words):
        return False
    following = words[index + 1]
    if following.has("with", "verb", "diagnosis", "maybe", "measures"):
        return True
    return (following.has("article") or following.is_side or following.is_size) and not (
        _list_goes_on(words, index)
        or ((words[index - 1].is_side or words[index - 1].is_anatomy) and words[index].has("and"))
    )


def _denied(words: Sequence[Mention]) -> list[bool]:
    """The words in reach of an earlier "no" or "not"."""
    marks = []
    cue: Mention | None = None
    paused = False  # "no enhancement of the mass" does not deny the mass
    depth = cue_depth = 0
    for index, word in enumerate(words):
        depth += (word.word == "(") - (word.word == ")")
        if cue:
            narrow = cue.has("not")
            if word.word == ",":
                goes_on = _list_goes_on(words, index)
                bare_item = all(w.is_finding or w.word == "," for w in words[index - 1 : index + 3])
                if cue.is_chinese or _opens_statement(words, index) or (narrow and not goes_on and not bare_item):
                    cue = None
                paused = paused and not goes_on
            elif (
                word.has("stop")
                or word.word == ":"
                or depth < cue_depth
                or (narrow and word.has("with"))
                or (word.word == "and" and _opens_statement(words, index))
            ):
                cue = None
            elif word.has("or", "resume"):
                paused = False
            elif word.has("definite") or (word.has("verb") and not narrow):
                paused = True
        marks.append(cue is not None and not paused)
        # In "enhancement is absent" or "oedema absent" the word looks back, not ahead.
        looks_back = word.has("no_after") and index and words[index - 1].is_finding
        if word.has("no", "not") and not looks_back:
            cue, paused, cue_depth = word, False, depth
    return marks


def _ahead(words: Sequence[Mention], cue: str) -> list[bool]:
    """The words in reach of an earlier cue. Any but "old" reaches over "a, b or c"."""
    marks, reaching = [], False
    for index, word in enumerate(words):
        if word.has("stop", "with") or word.word in ("and", ")") or (word.has("definite") and cue != "old"):
            reaching = False
        elif word.word == ",":
            listed = words[index - 1].is_finding and index + 1 < len(words) and words[index + 1].is_finding
            reaching = reaching and cue != "old" and (listed or _list_goes_on(words, index))
        elif word.has("trigger", "no", "not") and index and words[index - 1].is_finding and cue == "old":
            reaching = False
        marks.append(reaching)
        reaching = reaching or word.has(cue)
    return marks


def _behind(words: Sequence[Mention], cue: str) -> list[bool]:
    """The words in reach of a later cue: the subject of "is not seen"."""
    marks = [False] * len(words)
    for index, word in enumerate(words):
        following = words[index + 1] if index + 1 < len(words) else None
        if not word.has(cue) or (
            following and following.term and word.has("no", "maybe", "remote") and word.word not in ("vs", "versus")
        ):
            continue
        listing = passed_subject = False
        for back in range(index - 1, -1, -1):
            earlier = words[back]
            if earlier.has("stop", "diagnosis", "with", "no", "not", cue) or earlier.word == "(":
                break
            if passed_subject and (earlier.has("finite") or (listing and earlier.has("verb")) or earlier.word == ":"):
                break
            if earlier.word == "," and back < index - 1 and not listing:
                break
            # "Enhancement of the mass is not seen" denies the enhancement alone.
            if earlier.has("trigger") and back and words[back - 1].is_finding:
                marks[back:index] = [False] * (index - back)
            listing = listing or earlier.has("and", "or")
            passed_subject = passed_subject or (not earlier.cues and earlier.word != ":")
            marks[back] = True
    return marks


def _alternatives(words: Sequence[Mention]) -> list[bool]:
    """Both findings of "stenosis or occlusion"."""
    marks = [False] * len(words)
    for index, word in enumerate(words):
        if word.has("or") and index and words[index - 1].is_finding:
            for other in range(index + 1, min(index + 5, len(words))):
                if words[other].is_finding:
                    marks[index - 1] = marks[other] = True
                    break
    return marks


class Assertions:
    """Indexed by the words of a sentence."""

    def __init__(self, words: Sequence[Mention]) -> None:
        self._words = words
        cues, nowhere = frozenset().union(*[word.cues for word in words]), [False] * len(words)
        self._denied = _denied(words) if cues & {"no", "not"} else nowhere
        self._either = _alternatives(words) if "or" in cues else nowhere
        self._reach = {
            **{cue: _ahead(words, cue) if cue in cues else nowhere for cue in ("maybe", "remote", "old", "diagnosis")},
            **{c: _behind(words, c) if c in cues else nowhere for c in ("no_after", "maybe_after", "remote_after")},
        }

    def __getitem__(self, index: int) -> Assertion:
        words, denied = self._words, self._denied[index]
        cues = {cue for cue, marks in self._reach.items() if marks[index]}
        negated = denied or "no_after" in cues
        if words[index].has("opposite"):  # "Not patent" affirms an occlusion; "no non-enhancing part" affirms nothing.
            negated = not (denied and any(earlier.word == "not" for earlier in words[max(0, index - 2) : index]))
        raised = bool(cues & {"remote", "remote_after"})
        hedged = raised or (not negated and (bool(cues & {"maybe", "maybe_after"}) or self._either[index]))
        return Assertion(negated, hedged, raised, "old" in cues, bool(cues & {"diagnosis", "maybe_after"}))


def assertion_at(sentence: str, start: int) -> Assertion:
    """How the sentence states the phrase that begins at this offset, whether or not the lexicons know it."""
    words = mentions(sentence)
    index = next((index for index, word in enumerate(words) if word.end > start), len(words) - 1)
    return Assertions(words)[index]

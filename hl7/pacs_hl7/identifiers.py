"""Everything in a message that could name a person or a place, for scrubbing it from the report's text."""

import re
from collections.abc import Iterable, Iterator

from pacs_hl7.segments import Segment

OTHER_WORDS = "other words: "
_WORD = re.compile(r"[^\W_]{2,40}")
# The components that identify, by data type. States, countries, titles and type codes are left out.
_COMPONENTS = {
    "number": (0,),  # CX, EI, DTM, ST
    "place": (0, 1),  # HD, CWE
    "organisation": (0, 2, 9),  # XON
    "address": (0, 1, 2, 4, 7, 8),  # XAD
    "phone": (0, 3, 6, 11),  # XTN
    "location": (3, 6, 8),  # PL: facility, building, description
}
_FIELDS: dict[str, dict[str, tuple[int, ...]]] = {
    "MSH": {"place": (4, 6), "organisation": (22, 23)},
    "EVN": {"staff": (5,), "place": (7,)},
    "PID": {
        "number": (2, 3, 4, 7, 12, 18, 19, 20, 21, 23, 29),
        "name": (5, 6, 9),
        "address": (11,),
        "phone": (13, 14, 40),
    },
    "PD1": {"organisation": (3, 14), "staff": (4,), "number": (10,)},
    "MRG": {"number": (1, 2, 3, 4, 5, 6), "name": (7,)},
    "NK1": {
        "name": (2, 26, 30),
        "address": (4, 32),
        "phone": (5, 6, 31, 40, 41),
        "organisation": (13,),
        "number": (12, 16, 33, 37),
    },
    "PV1": {"location": (3, 6, 11, 42, 43), "staff": (7, 8, 9, 17, 52), "number": (5, 19, 50), "place": (39,)},
    "PV2": {"staff": (13,), "organisation": (23,)},
    "GT1": {"number": (2, 8, 12, 19), "name": (3, 4, 16), "address": (5, 17), "phone": (6, 7, 18)},
    "IN1": {
        "organisation": (4, 9, 11),
        "address": (5, 19),
        "name": (6, 16),
        "phone": (7,),
        "number": (8, 18, 36, 49),
    },
    "IN2": {"number": (1, 2, 6, 8), "staff": (3,), "name": (7, 9)},
    "ORC": {
        "number": (2, 3, 4),
        "staff": (10, 11, 12, 19),
        "location": (13,),
        "phone": (14, 23),
        "place": (17,),
        "organisation": (21,),
        "address": (22, 24),
    },
    "OBR": {"number": (2, 3), "coded number": (18, 19, 20), "staff": (10, 16, 28, 32, 33, 34, 35), "phone": (17,)},
    "OBX": {"place": (15,), "staff": (16, 25), "organisation": (23,), "address": (24,)},
    "NTE": {"staff": (5,)},
    "TXA": {"staff": (5, 9, 10, 11, 22, 23), "number": (12, 13, 14, 15, 16)},
    "ROL": {"staff": (4,), "address": (11,), "phone": (12,)},
    "PRT": {"staff": (5,), "organisation": (8,), "address": (14,), "phone": (15,)},
    "IPC": {"number": (1, 2, 3, 4)},
    "ZDS": {"number": (1,)},
}
_PLAN = {name: [(field, kind) for kind, fields in kinds.items() for field in fields] for name, kinds in _FIELDS.items()}


def other_words(texts: Iterable[str]) -> str:
    """As one identifier, the words of fields that are not meant to identify. Anything may have been typed there."""
    return OTHER_WORDS + " ".join(dict.fromkeys(_WORD.findall(" ".join(texts))))


def read_identifiers(segments: Iterable[Segment]) -> tuple[str, ...]:
    """Names come as Family^Given^Middle, with at least one ^. The last is `other_words` of all but the report."""
    others, in_report = [], False
    found: dict[str, None] = {}
    seen = set()  # Every OBX of a report repeats its author.
    for segment in segments:
        fields = segment.fields
        in_report = segment.name != "PID" and (in_report or segment.name in ("ORC", "OBR", "TXA"))
        if segment.name != "OBX" and not (in_report and segment.name == "NTE"):
            others.append(segment.encoding.unescape(" ".join(fields[1:])))
        for field, kind in _PLAN.get(segment.name, ()):
            if field < len(fields) and fields[field] and (kind, fields[field]) not in seen:
                seen.add((kind, fields[field]))
                for components in segment.repeats(field):
                    found.update(dict.fromkeys(_values(segment, components, kind)))
    return *(value for value in found if len(value.strip("^")) > 1), other_words(others)


def _values(segment: Segment, components: list[str], kind: str) -> Iterator[str]:
    if kind == "coded number":  # These fields hold words such as CHEST at some sites.
        if any(map(str.isdigit, components[0])):
            yield segment.plain(components[0])
    elif kind == "name":
        yield _name(segment, components)
    elif kind == "staff":
        if segment.encoding.subcomponent in components[0]:  # NDL nests the person in its first component.
            components = components[0].split(segment.encoding.subcomponent)
        first = segment.plain(components[0])
        yield first if any(map(str.isdigit, first)) else f"{first}^"  # Some feeds put a name in place of the ID.
        yield _name(segment, components[1:])
    else:
        yield from (segment.parts(components[at])[0] for at in _COMPONENTS[kind] if at < len(components))


def _name(segment: Segment, components: list[str]) -> str:
    parts = [" ".join(filter(None, segment.parts(component))) for component in components[:3]]
    name = "^".join(parts).rstrip("^")
    return name if "^" in name else f"{name}^"

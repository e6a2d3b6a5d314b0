"""Acknowledgements, in original and enhanced mode: writing ours and reading a peer's."""

import re
import secrets
import time
from dataclasses import dataclass
from enum import Enum

from pacs_hl7.messages import UnreadableMessage
from pacs_hl7.segments import Group, Segment, read_header, split_messages

_STAND_IN = b"MSH|^~\\&|||||||||P|2.5.1"  # for answering what has no header


class Outcome(Enum):
    """The code in original mode, the code in enhanced mode, and the entry of table 0357."""

    STORED = ("AA", "CA", "")
    UNREADABLE = ("AE", "CE", "102^Data type error")
    REFUSED = ("AR", "CR", "207^Application internal error")
    NOT_STORED = ("AR", "CE", "207^Application internal error")


@dataclass(frozen=True)
class Ack:
    code: str  # MSA-1
    accepted: bool
    text: str = ""
    control_id: str = ""  # of the message that it answers


def acknowledge(message: bytes, outcome: Outcome, cause: str = "", charset: str = "utf-8") -> bytes:
    """Empty where the sender asked for no answer."""
    try:
        header = read_header(message, charset)
    except UnreadableMessage:
        header, outcome = read_header(_STAND_IN, charset), Outcome.REFUSED
    if not (code := _code(header, outcome)):
        return b""
    field, component = header.encoding.field, header.encoding.component
    cause = re.sub(f"[{re.escape(field + header.raw(2))}\r\n]", " ", cause)
    version = header.get(12) or "2.5.1"
    kind = ["ACK", header.get(9, 2), *(["ACK"] if version > "2.3" else [])]
    msh = ["MSH", *map(header.raw, (2, 5, 6, 3, 4)), _now(), "", component.join(kind), secrets.token_hex(10)]
    msh += [header.raw(11) or "P", header.raw(12) or version, *[""] * 5, header.raw(18)]
    segments = [msh, ["MSA", code, header.raw(10), cause]]
    if condition := outcome.value[2]:
        entry = [*condition.split("^"), "HL70357"]
        if version < "2.5":
            segments.append(["ERR", component * 3 + header.encoding.subcomponent.join(entry)])
        else:
            segments.append(["ERR", "", "", component.join(entry), "E", "", "", "", cause])
    lines = [field.join(fields).rstrip(field) for fields in segments]
    if not header.raw(10) and not cause:
        lines[1] += field
    return "".join(f"{line}\r" for line in lines).encode(header.encoding.charset, "replace")


def _code(header: Segment, outcome: Outcome) -> str:
    original, enhanced, _ = outcome.value
    accept, application = header.get(15).upper(), header.get(16).upper()
    if header.get(9) == "ACK":
        return ""
    if not accept and not application:
        return original
    unwanted = ("NE", "ER" if outcome is Outcome.STORED else "SU")
    # One answer a message: a second on the same connection would be taken for the next message's.
    if accept and accept not in unwanted:
        return enhanced
    if application and application not in unwanted:
        return original
    return "" if accept else enhanced


def batch_of(acks: list[bytes]) -> bytes:
    return b"BHS|^~\\&|||||%s\r%sBTS|%d\r" % (_now().encode(), b"".join(acks), len(acks))


def _now() -> str:
    return time.strftime("%Y%m%d%H%M%S%z")


def read_acks(reply: bytes) -> list[Ack]:
    found = []
    for part in split_messages(reply):
        encoding = read_header(part, "utf-8").encoding
        # The verdict counts even if the peer's words are in another character set than it declares.
        group = Group(Segment(line, encoding) for line in part.decode(encoding.charset, "replace").splitlines())
        if not (code := group.first("MSA-1").upper()):
            raise UnreadableMessage("the answer has no MSA segment")
        text = group.first("ERR-8", "MSA-3", "ERR-7", "ERR-3.2")
        found.append(Ack(code, code in ("AA", "CA"), text, group.first("MSA-2")))
    return found

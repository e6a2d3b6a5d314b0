"""MLLP's blocks, from a stream that may be cut anywhere."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from pacs_hl7.segments import first_line

START, END = b"\x0b", b"\x1c\r"
# A start mark inside a block is a word processor's line break, unless a new message follows it.
_END_OR_RESTART = re.compile(rb"\x1c[\r\n]|\x0b(?=MSH\||[FB]HS\|)")
_LONGEST_MARK = 5


@dataclass(frozen=True)
class Frame:
    content: bytes  # of one that is too large, only the first line
    too_large: bool = False


def framed(content: bytes) -> bytes:
    return START + content + END


class Deframer:
    """Holds little more than `max_bytes`. Bytes between blocks, and blocks that the sender gave up, are dropped."""

    def __init__(self, max_bytes: int) -> None:
        self._max_bytes = max_bytes
        self._buffer = bytearray()
        self._inside = self._refused = False
        self._searched = 0

    def feed(self, data: bytes) -> Iterator[Frame]:
        buffer = self._buffer
        buffer += data
        while buffer:
            if not self._inside:
                start = buffer.find(START)
                del buffer[: start + 1 if start >= 0 else len(buffer)]
                self._inside, self._refused, self._searched = start >= 0, False, 0
                continue
            mark = _END_OR_RESTART.search(buffer, self._searched)
            size = mark.start() if mark else max(0, len(buffer) - _LONGEST_MARK)
            if size > self._max_bytes and not self._refused:
                self._refused = True
                yield Frame(first_line(bytes(buffer[: self._max_bytes])), too_large=True)
            if not mark:
                del buffer[: size if self._refused else 0]
                self._searched = 0 if self._refused else size
                return
            complete = buffer[size] == END[0] and not self._refused
            content = bytes(buffer[:size])
            del buffer[:size]
            self._inside = False
            if complete:
                yield Frame(content)

"""Wakes a process on this machine, so that work starts at once without anyone polling hard.

A ring may be lost, and another machine hears none. So whoever waits for one also looks by itself now and then.
"""

import select
import socket
from contextlib import suppress
from pathlib import Path

from pacs_bridge.archive import digest

DISPATCH = "dispatch"


class Bell:
    def __init__(self, data_dir: Path, lane: str) -> None:
        self._address = f"\0pacs-bridge-{digest(data_dir)}-{lane}"

    def ring(self) -> None:
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender, suppress(OSError):
            sender.sendto(b"", socket.MSG_DONTWAIT, self._address)

    def hang(self) -> "Bell":
        """Become the one who hears it, unless another process of the lane already is."""
        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK)
        with suppress(OSError):
            self._socket.bind(self._address)
        return self

    def wait(self, seconds: float) -> bool:
        rung = bool(select.select([self._socket], [], [], max(seconds, 0))[0])
        with suppress(BlockingIOError):
            while rung:
                self._socket.recv(1)
        return rung

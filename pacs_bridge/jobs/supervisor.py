"""Keeps a worker process alive for each lane that the routes need, and the console's process."""

import logging
import socket
import subprocess
import time
from pathlib import Path
from threading import Event

from pacs_bridge.process import child_command
from pacs_bridge.settings import Settings

log = logging.getLogger(__name__)
WORKER, CONSOLE = "pacs_bridge.jobs.worker", "pacs_bridge.console.server"
STOP_SECONDS = 25
STEADY_SECONDS = 30


def lanes_for(settings: Settings) -> list[str]:
    """Stroke has a process of its own, so that no other study can delay it or take it down."""
    return [
        "dispatch",
        *sorted({route.priority for route in settings.routes if route.models or route.concepts}, reverse=True),
        *(["harvest"] if settings.harvest and settings.harvest.schedule else []),
    ]


class Lane:
    def __init__(self, config: Path, name: str, port: socket.socket | None = None) -> None:
        self.name, self.inherits = name, [port.fileno()] if port else []
        module, argument = (CONSOLE, str(port.fileno())) if port else (WORKER, name)
        self.command = child_command(module, str(config.resolve()), argument)
        self.early_deaths = 0
        self._start()

    def _start(self) -> None:
        self.process = subprocess.Popen(self.command, stdin=subprocess.DEVNULL, process_group=0, pass_fds=self.inherits)
        self.started = time.monotonic()

    def revive(self) -> None:
        """At once, unless it keeps dying at its start."""
        lived = time.monotonic() - self.started
        if self.process.poll() is None or lived < min(2**self.early_deaths - 1, STEADY_SECONDS - 1):
            return
        log.error("The %s worker ended with status %d; starting another", self.name, self.process.returncode)
        self.early_deaths = self.early_deaths + 1 if lived < STEADY_SECONDS else 0
        self._start()


def supervise(config: Path, settings: Settings, stop: Event, console: socket.socket | None = None) -> None:
    """Call from the main thread: a worker dies with the thread that started it."""
    lanes = [Lane(config, name) for name in lanes_for(settings)]
    lanes += [Lane(config, "console", console)] if console else []
    while not stop.wait(0.5):
        for lane in lanes:
            lane.revive()
    for lane in lanes:
        lane.process.terminate()
    for lane in lanes:
        try:
            lane.process.wait(STOP_SECONDS)
        except subprocess.TimeoutExpired:
            lane.process.kill()

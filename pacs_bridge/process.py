"""What each long-running process does first."""

import ctypes
import logging
import os
import runpy
import signal
import sys
import warnings
from threading import Event

PR_SET_PDEATHSIG = 1


def start_logging() -> None:
    """The DICOM and HTTP libraries quote header values in their logs and warnings, so those are silenced."""
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("pacs_bridge").setLevel(logging.INFO)
    for name in ("pydicom", "pynetdicom", "highdicom", "dicomweb_client", "httpx", "urllib3"):
        logging.getLogger(name).setLevel(logging.CRITICAL + 1)
    warnings.simplefilter("ignore")


def stop_signal() -> Event:
    stop = Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stop.set())
    return stop


def child_command(module: str, *arguments: str) -> list[str]:
    """Runs a module in a process that dies with this one, even during its imports: a kill leaves nothing behind."""
    return [sys.executable, "-P", "-m", "pacs_bridge.process", str(os.getpid()), module, *arguments]


if __name__ == "__main__":
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    _, parent, *sys.argv = sys.argv
    if os.getppid() == int(parent):
        runpy.run_module(sys.argv[0], run_name="__main__")

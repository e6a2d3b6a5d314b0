"""What each long-running process does first."""

import ctypes
import logging
import os
import signal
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


def die_with_parent(parent: int) -> None:
    """So that killing the service leaves no worker behind."""
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    if os.getppid() != parent:  # It died while this process was starting.
        raise SystemExit(1)

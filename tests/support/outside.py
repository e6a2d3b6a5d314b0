"""What tests need from outside the project: public data and installed programs."""

import atexit
import functools
import os
import shutil
import socket
import subprocess
import sys
import tarfile
import tempfile
import time
from pathlib import Path

import pytest


def data(relative=""):
    root = os.environ.get("PACS_BRIDGE_DATA")
    if not root:
        pytest.skip("PACS_BRIDGE_DATA does not name the folder of public test data")
    return Path(root) / relative


@functools.cache
def dicom_set(name):
    """An archive of the public data, unpacked once per run. Do not write to it."""
    archive = data(f"dicom/{name}.tar.xz")
    folder = Path(tempfile.mkdtemp(prefix=f"{name}-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    with tarfile.open(archive) as tar:
        tar.extractall(folder, filter="data")
    return folder


def program(name):
    """A system program. The environment's own folder is passed over: pynetdicom shadows DCMTK there."""
    found = shutil.which(name, path="/usr/sbin:/usr/bin:/usr/local/bin")
    if not found:
        pytest.skip(f"{name} is not installed")
    return found


def cli(*arguments, check=True, env=None):
    """Run pacs-bridge as a user would."""
    done = subprocess.run(
        [sys.executable, "-m", "pacs_bridge", *map(str, arguments)],
        capture_output=True,
        text=True,
        env={**os.environ, **(env or {})},
    )
    assert not check or done.returncode == 0, done.stderr
    return done


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def wait_for(condition, seconds=120):
    """The first true value that `condition` returns."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still false after {seconds} s"
        time.sleep(0.1)
    return value

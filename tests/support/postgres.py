"""A real PostgreSQL, started once per run. It listens on a Unix socket only."""

import atexit
import functools
import os
import shutil
import subprocess
import tempfile
import uuid
from pathlib import Path

import psycopg
import pytest


@functools.cache
def _server():
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"), default=None)
    if programs is None:
        pytest.skip("PostgreSQL is not installed")
    folder = Path(tempfile.mkdtemp(prefix="postgres-"))
    user = "postgres" if os.geteuid() == 0 else None  # It refuses to run as root.
    if user:
        shutil.chown(folder, user)

    def run(name, *arguments):
        command = [programs / name, "-D", folder / "data", *arguments]
        subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

    run("initdb", "--auth=trust", "--username=bridge", "--encoding=UTF8", "--no-sync")
    run(
        "pg_ctl",
        "start",
        "--wait",
        "-l",
        folder / "log",
        "-o",
        f"-k {folder} -c listen_addresses= -c max_connections=300",
    )
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    atexit.register(run, "pg_ctl", "stop", "--mode=immediate")
    return folder


def new_database():
    """The URL of an empty database."""
    name = f"site_{uuid.uuid4().hex}"
    with psycopg.connect(host=str(_server()), user="bridge", dbname="postgres", autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    return f"postgresql://bridge@/{name}?host={_server()}"

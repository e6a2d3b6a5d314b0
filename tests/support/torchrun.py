"""Two training processes, started as the docs say."""

import os
import subprocess
import sys

from tests.support.network import loopback_only


def in_two_processes(*command):
    """Returns what they print. torchrun listens on every interface, so they get a network of their own."""
    launch = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2", "--master-port", "29500"]
    with loopback_only():
        done = subprocess.run(
            [*launch, *map(str, command)],
            env=os.environ | {"GLOO_SOCKET_IFNAME": "lo", "PYTHONSAFEPATH": "1"},
            capture_output=True,
            text=True,
            check=False,
            timeout=300,
        )
    assert done.returncode == 0, done.stderr
    return done.stdout

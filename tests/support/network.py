"""A network with nothing but loopback, for servers that listen on every interface whatever they are told."""

import ctypes
import fcntl
import os
import socket
import struct
from contextlib import contextmanager

import pytest

CLONE_NEWNET = 0x40000000
SIOCSIFFLAGS = 0x8914
IFF_UP = 1

libc = ctypes.CDLL(None, use_errno=True)


def is_loopback_only():
    return [name for _, name in socket.if_nameindex()] == ["lo"]


@contextmanager
def loopback_only():
    """Move this thread, and the threads and processes that it starts, into a network namespace of their own.

    Sockets and threads from before stay outside. Nested calls share one namespace. Where the move is not permitted
    the test is skipped; `unshare -rn sh -c 'ip link set lo up && pytest'` runs it without privileges.
    """
    if is_loopback_only():
        yield
        return
    with open("/proc/thread-self/ns/net") as home:  # noqa: PTH123
        if libc.unshare(CLONE_NEWNET):
            pytest.skip(f"no network namespace to keep the servers on loopback: {os.strerror(ctypes.get_errno())}")
        try:
            with socket.socket() as any_socket:
                fcntl.ioctl(any_socket, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
            yield
        finally:
            assert libc.setns(home.fileno(), CLONE_NEWNET) == 0, os.strerror(ctypes.get_errno())


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0

"""A throwaway certificate authority."""

import subprocess
from pathlib import Path

from pacs_bridge.tls import TlsSettings
from tests.support.outside import program


def certificates(folder, *names):
    """For each name, TlsSettings with a certificate for 127.0.0.1, which trust one new authority."""
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)

    def issue(name, *options):
        command = f"req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN={name}".split()
        files = ["-keyout", f"{name}.key", "-out", f"{name}.pem"]
        subprocess.run([program("openssl"), *command, *files, *options], cwd=folder, check=True, capture_output=True)
        return TlsSettings(certificate=folder / f"{name}.pem", key=folder / f"{name}.key", ca=folder / "ca.pem")

    issue("ca", "-addext", "keyUsage=critical,keyCertSign")
    leaf = ["-addext", "subjectAltName=IP:127.0.0.1", "-addext", "basicConstraints=CA:FALSE"]
    return [issue(name, "-CA", "ca.pem", "-CAkey", "ca.key", *leaf) for name in names]

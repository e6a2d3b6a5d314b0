"""The one user of a site that names none. Other accounts on the machine can reach the port, but not this file."""

import secrets
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile

from pacs_models.errors import InputError

OWNER, PASSWORD_FILE = "admin", "console-password"


def owner_password(data_dir: Path) -> str:
    """Made at the first call, and the same for every process that shares the folder."""
    path = data_dir / PASSWORD_FILE
    if not path.exists():
        with NamedTemporaryFile("w", dir=data_dir) as new, suppress(FileExistsError):
            print(secrets.token_hex(12), file=new, flush=True)
            path.hardlink_to(new.name)
    if not (password := path.read_text("utf-8-sig").strip()):
        raise InputError(f"{path} is empty. Delete it, and a new password is made.")
    return password

"""The files of a case: `studies/<ab>/<hash of the study UID>/` with `images/`, `results/` and `cache/`."""

import hashlib
import itertools
import os
import re
import uuid
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

PLAIN_UID = re.compile(r"[0-9][0-9.]{0,63}")
PROCESS, _partials = uuid.uuid4().hex, itertools.count()


def digest(*parts: object) -> str:
    return hashlib.sha256("\0".join(map(str, parts)).encode()).hexdigest()[:32]


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def make_folder(folder: Path) -> None:
    """Make a folder, and any parents, so that it outlasts a power cut."""
    if not folder.is_dir():
        make_folder(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)
        sync(folder.parent)


@lru_cache(maxsize=256)
def _prefix(series_uid: str) -> str:
    return f"{digest(series_uid)[:12]}_"


def file_name(series_uid: str, sop_uid: str) -> str:
    return f"{_prefix(series_uid)}{sop_uid if PLAIN_UID.fullmatch(sop_uid) else digest(sop_uid)}.dcm"


def held_in(folder: Path, series_uid: str) -> set[str]:
    """The SOP Instance UIDs of a series, from the file names alone."""
    prefix = _prefix(series_uid)
    return {path.stem.removeprefix(prefix) for path in folder.glob(f"{prefix}*.dcm")}


@dataclass(frozen=True)
class Archive:
    root: Path

    @cached_property
    def scratch(self) -> Path:
        """Files on their way in. Nothing here has been acknowledged."""
        return self.root / "scratch"

    @property
    def commitments(self) -> Path:
        return self.root / "commitments"

    def harvest_inbox(self, study_uid: str) -> Path:
        """While this folder exists the study is being harvested: what is moved to us goes here, and makes no case."""
        return self.root / "harvest-inbox" / digest(study_uid)

    def case(self, study_uid: str) -> Path:
        name = digest(study_uid)
        return self.root / "studies" / name[:2] / name

    def images(self, study_uid: str) -> Path:
        return self.case(study_uid) / "images"

    def cache(self, study_uid: str) -> Path:
        return self.case(study_uid) / "cache"

    def result(self, study_uid: str, result_uid: str) -> Path:
        return self.case(study_uid) / "results" / result_uid

    def image_files(self, study_uid: str) -> list[Path]:
        return list(self.images(study_uid).glob("*.dcm"))

    def store(self, folder: Path, series_uid: str, sop_uid: str, part10: bytes, *, pushed: bool = False) -> None:
        """Return once the object is on disk. The same bytes again leave the file as it is; others replace it.

        A power cut may leave a new `pushed` object short, which saves a sync: its sender had no answer, and sends it
        again. A retrieval would take it for held.
        """
        path = folder / file_name(series_uid, sop_uid)
        known = os.access(path, os.F_OK)
        if known and path.read_bytes() == part10:
            sync(path)
        else:
            partial = self.scratch / f"{PROCESS}-{next(_partials)}"
            try:
                _write(part10, partial, path, sync_first=known or not pushed)
            except OSError:
                partial.unlink(missing_ok=True)
                raise
        sync(folder)


def _write(content: bytes, partial: Path, path: Path, *, sync_first: bool) -> None:
    """Each call to the system lets another association's thread in, so this makes as few as it can."""
    descriptor, rest = os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), memoryview(content)
    try:
        while rest:
            rest = rest[os.write(descriptor, rest) :]
        if sync_first:
            os.fsync(descriptor)
        partial.replace(path)
        if not sync_first:
            os.fsync(descriptor)  # One commit of the file system's journal covers the rename too.
    finally:
        os.close(descriptor)

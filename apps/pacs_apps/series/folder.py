"""The series in a folder."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from pacs_apps.results import MANUFACTURER
from pacs_apps.series.acquisition import Acquisition
from pacs_apps.series.frames import Frame, frames_in
from pacs_apps.series.stacks import Stack, grouped, stacks_of
from pacs_models.errors import InputError


@dataclass(frozen=True, eq=False)
class Series:
    uid: str
    number: int | None
    description: str
    modality: str
    study_uid: str
    files: tuple[Path, ...] = field(repr=False)  # by Instance Number
    frames: tuple[Frame, ...] = field(repr=False)

    @property
    def images(self) -> int:
        return len(self.frames)

    @property
    def acquisition(self) -> Acquisition:
        return _typical(self.frames)

    @property
    def ours(self) -> bool:
        return self.acquisition.manufacturer == MANUFACTURER

    @cached_property
    def stacks(self) -> tuple[Stack, ...]:
        return stacks_of(self.frames)

    @cached_property
    def owners(self) -> set[tuple[str, str]]:
        """Each patient ID and study UID that its images name."""
        headers = {frame.acquisition for frame in self.frames if not frame.truncated}
        return {(header.patient_id, header.study_uid) for header in headers}

    @cached_property
    def time(self) -> float | None:
        """When its first image was acquired, in seconds since midnight."""
        return min((frame.time for frame in self.frames if frame.time is not None), default=None)


def scan(folder: Path) -> list[Series]:
    """The series at any depth, by Series Number. Hidden files and files that are not DICOM are passed over."""
    frames = [frame for path in sorted(_files(os.fspath(folder))) for frame in frames_in(path)]
    found = [_series(group) for group in grouped(frames, lambda frame: frame.acquisition.series_uid)]
    return sorted(found, key=lambda series: (series.study_uid, series.number or 0, series.uid))


def require_one_study(series: Sequence[Series]) -> None:
    """Raise `InputError` unless the series are of one study of one patient."""
    owners = {owner for one in series if not one.ours for owner in one.owners}
    if (patients := len({patient for patient, _ in owners})) > 1:
        raise InputError(f"The images have {patients} different patient IDs. Give one study of one patient.")
    if len(owners) > 1:
        raise InputError(f"The images are of {len(owners)} studies. Give each study a folder of its own.")


def _files(folder: str) -> Iterator[str]:
    try:
        entries = [entry for entry in os.scandir(folder) if not entry.name.startswith(".")]
    except FileNotFoundError:
        return
    except NotADirectoryError:
        yield folder
        return
    for entry in entries:
        if entry.is_dir(follow_symlinks=False):
            yield from _files(entry.path)
        elif entry.is_file():
            yield entry.path


def _series(frames: list[Frame]) -> Series:
    # Of two copies of an image the whole one is kept. Some anonymisers give every image the same UID.
    once = {
        (frame.instance_uid, frame.number, frame.index, frame.position, frame.acquisition.patient_id): frame
        for frame in sorted(frames, key=lambda frame: not frame.truncated)
    }
    frames = sorted(once.values(), key=lambda frame: (frame.number or 0, frame.index))
    shared = _typical(frames)
    return Series(
        uid=shared.series_uid,
        number=shared.series_number,
        description=shared.description,
        modality=shared.modality,
        study_uid=shared.study_uid,
        files=tuple(dict.fromkeys(frame.path for frame in frames)),
        frames=tuple(frames),
    )


def _typical(frames: Sequence[Frame]) -> Acquisition:
    """That of the middle image: a reference picture comes first or last."""
    return frames[len(frames) // 2].acquisition

"""Each series that is a volume, as NIfTI, with no role and no processing."""

import re
from collections.abc import Iterator
from pathlib import Path

from pacs_apps.series import Series
from pacs_apps.volumes.building import build, series_in
from pacs_models.errors import UnfitInput
from pacs_models.imaging.files import write_image


def write_native(folder: Path, out: Path) -> Iterator[tuple[Series, Path | UnfitInput]]:
    """Write `<series UID>.nii.gz` files, and yield each series with its file or with the reason why it has none."""
    for series in series_in(folder):
        try:
            volume = build(series)
        except UnfitInput as cause:
            yield series, cause
            continue
        out.mkdir(parents=True, exist_ok=True)
        path = out / (re.sub(r"[^0-9A-Za-z.]", "_", series.uid)[:200] + ".nii.gz")  # A sender chose this text.
        write_image(path, volume)
        yield series, path

"""A copy of a dataset in which a segmenter has drawn the masks that it lacked."""

import logging
import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from pacs_models.aids import NO_TUMOUR, Aids
from pacs_models.dataset import MANIFEST, Dataset, Manifest, Row
from pacs_models.errors import InputError, UnfitInput
from pacs_models.imaging.files import write_on_grid
from pacs_models.imaging.grid import PREPROCESSING_VERSION
from pacs_models.roles import ROLES, Role
from pacs_models.tables import write_table

log = logging.getLogger(__name__)

TABLE = "dataset.csv"
DRAWN, KEPT = "drawn", "kept from the dataset"


def segment_dataset(aids: Aids, dataset: Dataset, out: Path) -> Counter[str]:
    """Writes the table and the masks; volumes stay where they are. Returns how many rows met each fate."""
    if out.resolve() == dataset.path.parent.resolve():
        raise InputError("--out is the dataset's own folder. Name another.")
    roles = tuple(dict.fromkeys(role for card in aids.cards for role in card.roles))
    dataset.require_column((*roles, "study"), "for the segmenter to read")
    (out / "masks").mkdir(mode=0o700, parents=True, exist_ok=True)
    fates: Counter[str] = Counter()
    lines = []
    for row in dataset.on_grid(roles).rows:
        drawn = out / "masks" / f"{row.number}.nii.gz"
        fate = KEPT if row.mask and not row.unfit else _draw(aids, dataset, row, roles, drawn)
        if fate not in (DRAWN, KEPT):
            log.warning("Row %d gets no mask: %s", row.number, fate)
        fates[fate] += 1
        paths = {"mask": {DRAWN: drawn, KEPT: row.mask}.get(fate)} | {
            str(role): row.volumes.get(role) if row.on_grid else None for role in ROLES if role != "cta"
        }
        line = {column: cell for column, cell in row.cells.items() if column not in (*paths, "study", "cta")}
        line |= {column: os.path.relpath(path.resolve(), out.resolve()) for column, path in paths.items() if path}
        lines.append(line | ({"synthetic": "1"} if fate == DRAWN and any(card.demo for card in aids.cards) else {}))
    (out / MANIFEST).write_text(Manifest(format=1, preprocessing_version=PREPROCESSING_VERSION).model_dump_json())
    write_table(out / TABLE, lines)
    return fates


def _draw(aids: Aids, dataset: Dataset, row: Row, roles: Sequence[Role], path: Path) -> str:
    try:
        images = dataset.sample(row, roles).images
        if images is None:
            return "no images"
        mask = aids.mask(images, row.left_out)
    except UnfitInput as error:
        return str(error)
    if not mask.any():
        return NO_TUMOUR
    write_on_grid(path, mask, images.grid)
    return DRAWN

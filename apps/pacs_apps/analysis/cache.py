"""Image findings and their pictures, kept so that the next version of a result repeats them without the pixels."""

import base64
import hashlib
import io
import json
import math
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from PIL import Image
from pydantic import ValidationError

from pacs_apps.results.content import Outline, Picture
from pacs_apps.series import Series
from pacs_models.card import ModelCard
from pacs_models.finding import Finding
from pacs_models.imaging.grid import PREPROCESSING_VERSION
from pacs_models.roles import Role
from pacs_models.schema import Schema


class Kept(NamedTuple):
    findings: tuple[Finding, ...]
    left_out: dict[Role, str]
    picture: Picture | None = None
    outline: Outline | None = None


class _Outline(Schema):
    role: Role
    millilitres: float
    shape: tuple[int, int, int]
    bits: str  # packed, deflated, base64


class _Entry(Schema):
    format: Literal[1] = 1
    findings: tuple[Finding, ...]
    left_out: dict[Role, str]
    role: Role | None = None
    png: str = ""  # base64
    tumour_png: str = ""
    outline: _Outline | None = None


def entry_name(cards: Sequence[ModelCard], series: dict[Role, Series]) -> str:
    """Changes with any file, with any model's version or threshold, and with preprocessing."""
    files = sorted(
        (role, str(path), (status := path.stat()).st_size, status.st_mtime_ns)
        for role, one in series.items()
        for path in one.files
    )
    key = json.dumps([files, [card.model_dump_json() for card in cards], PREPROCESSING_VERSION])
    return f"findings-{hashlib.sha256(key.encode()).hexdigest()[:32]}.json"


def recall(path: Path) -> Kept:
    try:
        entry = _Entry.model_validate_json(path.read_bytes())
    except (FileNotFoundError, ValidationError):  # cut short by a kill, or of another format: work it out again
        return Kept((), {})
    picture = outline = None
    if entry.role:
        picture = Picture(entry.role, _image(entry.png), _image(entry.tumour_png) if entry.tumour_png else None)
    if kept := entry.outline:
        packed = np.frombuffer(zlib.decompress(base64.b64decode(kept.bits)), np.uint8)
        slices = np.unpackbits(packed, count=math.prod(kept.shape)).reshape(kept.shape).astype(bool)
        outline = Outline(kept.role, kept.millilitres, slices)
    return Kept(entry.findings, entry.left_out, picture, outline)


def keep(path: Path, kept: Kept) -> None:
    parts: dict[str, object] = {"findings": kept.findings, "left_out": kept.left_out}
    if picture := kept.picture:
        parts |= {"role": picture.role, "png": _png(picture.image)}
        parts |= {"tumour_png": _png(picture.tumour)} if picture.tumour else {}
    if outline := kept.outline:
        bits = base64.b64encode(zlib.compress(np.packbits(outline.slices).tobytes())).decode()
        shape = outline.slices.shape
        parts["outline"] = {"role": outline.role, "millilitres": outline.millilitres, "shape": shape, "bits": bits}
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(_Entry.model_validate(parts).model_dump_json(), encoding="utf-8")


def _png(image: Image.Image) -> str:
    png = io.BytesIO()
    image.save(png, format="PNG")
    return base64.b64encode(png.getvalue()).decode()


def _image(png: str) -> Image.Image:
    return Image.open(io.BytesIO(base64.b64decode(png)))

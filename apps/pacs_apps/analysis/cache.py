"""Image findings and their pictures, kept so that the next version of a result repeats them without the pixels."""

import base64
import hashlib
import io
import json
from pathlib import Path
from typing import Literal

from PIL import Image
from pydantic import ValidationError

from pacs_apps.results.content import Picture
from pacs_apps.series import Series
from pacs_models.card import ModelCard
from pacs_models.finding import Finding
from pacs_models.imaging.grid import PREPROCESSING_VERSION
from pacs_models.roles import Role
from pacs_models.schema import Schema


class _Entry(Schema):
    format: Literal[1] = 1
    findings: tuple[Finding, ...]
    role: Role | None = None
    png: str = ""  # base64


def entry_name(card: ModelCard, series: dict[Role, Series]) -> str:
    """Changes with any file, with the model's version or threshold, and with preprocessing."""
    files = sorted(
        (role, str(path), (status := path.stat()).st_size, status.st_mtime_ns)
        for role, one in series.items()
        for path in one.files
    )
    key = json.dumps([files, card.model_dump_json(), PREPROCESSING_VERSION])
    return f"findings-{hashlib.sha256(key.encode()).hexdigest()[:32]}.json"


def recall(path: Path) -> tuple[tuple[Finding, ...], Picture | None]:
    try:
        entry = _Entry.model_validate_json(path.read_bytes())
    except (FileNotFoundError, ValidationError):  # cut short by a kill, or of another format: work it out again
        return (), None
    picture = Picture(entry.role, Image.open(io.BytesIO(base64.b64decode(entry.png)))) if entry.role else None
    return entry.findings, picture


def keep(path: Path, findings: tuple[Finding, ...], picture: Picture | None) -> None:
    png = io.BytesIO()
    if picture:
        picture.image.save(png, format="PNG")
    role = picture.role if picture else None
    entry = _Entry(findings=findings, role=role, png=base64.b64encode(png.getvalue()).decode())
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(entry.model_dump_json(), encoding="utf-8")

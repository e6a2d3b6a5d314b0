"""What the objects of a result have in common as DICOM instances."""

import re
from importlib.metadata import version
from typing import Any, Literal

from pydicom import Dataset
from pydicom.uid import generate_uid

from pacs_apps.results import MANUFACTURER
from pacs_apps.results.content import Content

SOFTWARE_VERSION = version("pacs-bridge")
_DEMO = "DEMO "
_RETRACTION = re.compile(r"^(DEMO )?AI v\d+ withdrawn:")
_FIRST_SERIES = 9000  # after the scanner's own
_FIRST_OUTLINE = 8900


def fit(text: str, size: int = 64) -> str:
    """One value of a long string, which validators measure in bytes."""
    return " ".join(text.replace("\\", "/").split()).encode()[:size].decode(errors="ignore")


def is_demo(result: Dataset) -> bool:
    return str(result.get("SeriesDescription", "")).startswith(_DEMO)


def is_retraction(result: Dataset) -> bool:
    return _RETRACTION.search(str(result.get("SeriesDescription", ""))) is not None


def new_instance(content: Content, kind: Literal["", "summary", "outline"] = "") -> dict[str, Any]:
    """highdicom's arguments for the only instance of a new series. Viewers show just the first SR of a series."""
    # The version comes first, since a thumbnail shows only the first few words.
    start = f"{_DEMO * content.demo}AI v{content.version}{' withdrawn:' * content.retraction} {kind}".rstrip()
    number = _FIRST_SERIES + 2 * content.version - (kind == "summary")
    end = f"{content.time:%Y-%m-%d %H:%M}"
    return {
        "series_instance_uid": generate_uid(),
        "sop_instance_uid": generate_uid(),
        "series_number": _FIRST_OUTLINE + content.version if kind == "outline" else number,
        "instance_number": 1,
        "series_description": fit(f"{start} {fit(content.route, 62 - len(start + end))} {end}"),
        "series_date": content.time.date(),
        "series_time": content.time.time(),
        "content_date": content.time.date(),
        "content_time": content.time.time(),
        "manufacturer": MANUFACTURER,
        "manufacturer_model_name": MANUFACTURER,
        "software_versions": SOFTWARE_VERSION,
        "specific_character_set": "ISO_IR 192",
    }

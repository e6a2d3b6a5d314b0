"""Series as volumes in patient coordinates (LPS), with their rescale applied."""

from pacs_apps.series.fitness import defect, interpolated
from pacs_apps.volumes.building import build, build_each, chosen_series, study_volumes

__all__ = ["build", "build_each", "chosen_series", "defect", "interpolated", "study_volumes"]

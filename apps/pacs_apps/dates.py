"""DICOM's dates and ages."""

import re
from datetime import date

_IN_A_YEAR = {"Y": 1.0, "M": 12.0, "W": 365.25 / 7, "D": 365.25}


def dicom_date(value: object) -> date | None:
    """None for an absent date and for placeholders such as 00000000. Old archives write 1993.08.22."""
    try:
        return date.fromisoformat(str(value).strip("\0 ").replace(".", ""))
    except ValueError:
        return None


def years_between(born: date | None, day: date | None) -> int | None:
    """Whole years, as an age is counted."""
    return day.year - born.year - ((day.month, day.day) < (born.month, born.day)) if born and day else None


def stated_age(value: object) -> float | None:
    """A Patient's Age in years. None for 000Y, which is what anonymisers leave."""
    stated = re.fullmatch(r"(?!0+Y)(\d{1,3})([DWMY])", str(value).strip().upper())
    return int(stated[1]) / _IN_A_YEAR[stated[2]] if stated else None

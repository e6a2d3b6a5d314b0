"""What to harvest, when, and where the dataset goes."""

import re
from datetime import date, datetime, time, timedelta, tzinfo
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import BeforeValidator, Field, field_validator, model_validator

from pacs_bridge.settings.routes import ONE_OR_MANY, Pattern
from pacs_models.schema import Schema

if TYPE_CHECKING:
    from apscheduler.triggers.base import BaseTrigger

WEEKDAYS = ("sun", "mon", "tue", "wed", "thu", "fri", "sat", "sun")
Modality = Annotated[Literal["CT", "MR"], BeforeValidator(lambda value: str(value).upper())]


class SiteTable(Schema):
    """A table that the site keeps. `date_format` is as for strptime, where its dates are not year first."""

    table: Path
    date_format: str | None = None


class LabelTable(SiteTable):
    columns: Annotated[tuple[str, ...], ONE_OR_MANY, Field(min_length=1)]
    values: tuple[str, ...] = ()
    window_days: int = Field(90, ge=0)


class ReportSources(Schema):
    """Beside the live feed."""

    hl7_folder: Path | None = None
    table: Path | None = None
    date_format: str | None = None
    pacs_sr: bool = False


class HarvestSettings(Schema):
    source: str
    dataset: Path
    modality: Annotated[tuple[Modality, ...], ONE_OR_MANY, Field(min_length=1)]
    description: Pattern | None = None
    since: date
    until: date | None = None
    settle_days: int = Field(2, ge=1)
    minimum_age: int = Field(18, ge=0)
    schedule: str | None = None
    timezone: ZoneInfo | None = None
    hours: tuple[time, time] | None = None
    studies_per_hour: float = Field(240, gt=0)
    reports: ReportSources = ReportSources()
    opt_out: Path | None = None
    labels: tuple[LabelTable, ...] = ()
    key_file: Path | None = None
    spacing: float = Field(1, ge=0.5, le=8)
    scrubber_model: str | None = None
    synthetic: bool = False

    @field_validator("hours", mode="before")
    @classmethod
    def _range_of_times(cls, value: object) -> object:
        if value is None:
            return None
        match = re.fullmatch(r"(\d\d?):(\d\d) *[-–] *(\d\d?):(\d\d)", str(value).strip())
        if not match or max(int(match[1]), int(match[3])) > 24:
            raise ValueError("write the hours as 20:00-06:00")
        return time(int(match[1]) % 24, int(match[2])), time(int(match[3]) % 24, int(match[4]))

    @model_validator(mode="after")
    def _can_run(self) -> Self:
        if self.until and self.until < self.since:
            raise ValueError("`until` is before `since`")
        try:
            if self.schedule:
                self.trigger()
        except ValueError as error:
            raise ValueError(f"`schedule` is not a cron expression such as '0 20 * * *': {error}") from error
        return self

    @property
    def last_day(self) -> date:
        """A newer study may still be growing, or be on its way to a route."""
        return min(self.until or date.max, date.today() - timedelta(self.settle_days))

    def within_hours(self, moment: float) -> bool:
        if self.hours is None:
            return True
        (start, end), now = self.hours, datetime.fromtimestamp(moment, self.timezone).time()
        return start <= now < end if start < end else not end <= now < start

    def trigger(self) -> "BaseTrigger":
        return _cron(self.schedule or "", self.timezone)


def _cron(expression: str, zone: tzinfo | None) -> "BaseTrigger":
    """As cron reads it. APScheduler alone counts weekdays from Monday, and wants both kinds of day to match."""
    from apscheduler.triggers.combining import OrTrigger
    from apscheduler.triggers.cron import CronTrigger

    if len(fields := expression.lower().split()) != 5:
        raise ValueError("it needs five fields")
    minute, hour, day, month, weekday = fields
    names = ",".join(name for part in weekday.split(",") for name in _weekdays(part))
    days = [(day, names)] if "*" in (day[0], weekday[0]) else [(day, "*"), ("*", names)]
    return OrTrigger(
        [CronTrigger(minute=minute, hour=hour, day=d, month=month, day_of_week=w, timezone=zone) for d, w in days]
    )


def _weekdays(part: str) -> tuple[str, ...]:
    numbers = re.sub("|".join(WEEKDAYS), lambda name: str(WEEKDAYS.index(name[0])), part).replace("*", "0-6")
    if not (match := re.fullmatch(r"([0-7])(?:-([0-7]))?(?:/([1-7]))?", numbers)):
        raise ValueError(f"'{part}' is no day of the week")
    first, last = int(match[1]), int(match[2] or match[1])
    return WEEKDAYS[first : (7 if first > last == 0 else last) + 1 : int(match[3] or 1)]

"""What differs between one RIS and the next. The defaults read IHE-style and Epic-style feeds."""

from pathlib import Path
from typing import Annotated, Literal
from zoneinfo import ZoneInfo

import yaml
from pydantic import BaseModel, ConfigDict, StringConstraints, ValidationError, field_validator

from pacs_hl7.messages import ReportStatus

Position = Annotated[str, StringConstraints(pattern=r"^[A-Z][A-Z0-9]{2}-[1-9]\d?(\.[1-9]\d?)?$")]  # OBR-18, OBR-27.4
Section = Literal["body", "history", "technique", "findings", "impression", "note", "addendum", "ignore"]


class ProfileError(Exception):
    """The profile cannot be used. The text names the file and the key."""


class Profile(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)

    charset: str = "utf-8"  # where MSH-18 names none
    timezone: ZoneInfo | None = None  # of times with no offset; by default MSH-7's, else this machine's
    accession: tuple[Position, ...] = ()  # replaces the usual places
    patient_id: tuple[Position, ...] = ("PID-3", "PID-2", "PID-4")
    issuers: dict[str, str] = {}  # the RIS's name for an issuer of patient IDs -> the PACS's
    study_uid: tuple[Position, ...] = ("ZDS-1", "IPC-3")
    exam_date: tuple[Position, ...] = ("OBR-7", "OBR-8")
    statuses: dict[str, ReportStatus] = {}  # adds to and overrides the standard's
    missing_status: Literal["preliminary", "final"] = "preliminary"
    sections: dict[str, Section] = {}  # by code, suffix or name in OBX-3
    text_in_notes: bool = False  # the report is in NTE segments

    @field_validator("charset")
    @classmethod
    def _keeps_ascii(cls, charset: str) -> str:
        try:
            if b"MSH|\r".decode(charset) == "MSH|\r":
                return charset
        except (LookupError, UnicodeError):
            pass
        raise ValueError("not a character set for HL7; try utf-8, cp1252, gb18030 or iso2022_jp")

    @field_validator("statuses", "sections")
    @classmethod
    def _in_capitals(cls, table: dict[str, str]) -> dict[str, str]:
        return {key.strip().upper(): value for key, value in table.items()}


DEFAULT_PROFILE = Profile()


def load_profile(path: Path) -> Profile:
    try:
        return Profile.model_validate(yaml.safe_load(path.read_bytes()) or {})
    except OSError as error:
        raise ProfileError(f"{path}: {error.strerror}") from error
    except yaml.YAMLError as error:
        raise ProfileError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from error
    except ValidationError as error:
        fault = error.errors()[0]
        raise ProfileError(f"{path}: {'.'.join(map(str, fault['loc'])) or 'profile'}: {fault['msg']}") from error

"""What an unforeseen error at the edge of a job means for the job."""

import errno

from sqlalchemy.exc import OperationalError

from pacs_bridge.settings import JobSettings


def is_passing(error: BaseException | None) -> bool:
    """A full disk, an absent database or a shutdown is no fault of the study's, whatever a library wraps it in."""
    if error is None:
        return False
    disk_is_full = isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)
    passing = disk_is_full or isinstance(error, OperationalError | InterruptedError)
    return passing or is_passing(error.__cause__ or error.__context__)


def describe(error: Exception) -> str:
    """For the case's timeline. Not for the log: a library's message may quote a header."""
    text = " ".join(str(error).split())[:300]
    return text if type(error).__module__.startswith("pacs_") else f"{type(error).__name__}: {text}"


def pause_after(attempts: int, settings: JobSettings) -> float:
    return min(float(2 ** min(attempts, 20)), settings.longest_pause_seconds)

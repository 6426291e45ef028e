"""Times and monthly partitions. Every datetime in Lumen is UTC without a zone mark."""

from datetime import UTC, date, datetime, time

from lumen_pipeline.errors import LumenError

FIRST_MONTH = "2022-11"


def utc_now() -> datetime:
    return to_utc(datetime.now(UTC))


def to_utc(moment: datetime) -> datetime:
    """Convert a zoned time. One without a zone is already UTC, whatever the machine's zone."""
    return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment


def parse_as_of(text: str) -> datetime:
    """Read an ISO date or time. A bare date means the end of that UTC day."""
    try:
        return datetime.combine(date.fromisoformat(text), time.max)
    except ValueError:
        try:
            return to_utc(datetime.fromisoformat(text))
        except ValueError:
            raise LumenError(f"{text!r} is not a date: write it as 2026-03-01 or 2026-03-01T09:30:00Z") from None


def month_of(moment: datetime) -> str:
    return f"{moment.year:04}-{moment.month:02}"


def partition_of(moment: datetime, now: datetime) -> str:
    """The first partition also holds everything earlier, and the open one everything later."""
    return min(max(month_of(moment), FIRST_MONTH), month_of(now))

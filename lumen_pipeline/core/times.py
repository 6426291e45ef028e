"""Times and monthly partitions. Every datetime in Lumen is UTC without a zone mark."""

from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo

from lumen_pipeline.errors import LumenError

FIRST_MONTH = "2022-11"
MINUTE = timedelta(minutes=1)


def utc_now() -> datetime:
    return to_utc(datetime.now(UTC))


def to_utc(moment: datetime) -> datetime:
    """Convert a zoned time. One without a zone is already UTC, whatever the machine's zone."""
    return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment


def zone_named(name: object) -> ZoneInfo | None:
    """The IANA zone of that name, if there is one."""
    with suppress(LookupError, ValueError, OSError):
        return ZoneInfo(name) if isinstance(name, str) else None
    return None


def machine_zone() -> ZoneInfo | None:
    """The machine's zone, if it has an IANA name."""
    from tzlocal import get_localzone_name

    with suppress(LookupError, ValueError, OSError):
        return zone_named(get_localzone_name())
    return None


def offset_at(moment: datetime, zone: tzinfo) -> int:
    """The zone's minutes ahead of UTC. The very start or end of a day stands for a bare date, which no zone moves."""
    clock = moment.time()
    if clock in (time.min, time.max):
        return 0
    try:
        return (zone.fromutc(datetime.combine(moment, clock, zone)).utcoffset() or timedelta()) // MINUTE
    except OverflowError:
        return 0


def local_date(moment: datetime, offset: int) -> date:
    """The date on a clock that is `offset` minutes ahead of UTC."""
    return _moved(moment, offset).date()


def local_time(moment: datetime, zone: tzinfo) -> datetime:
    """The time on the zone's clocks. Use it to show a time or to compare it with a deadline, and never store it."""
    return _moved(moment, offset_at(moment, zone))


def _moved(moment: datetime, minutes: int) -> datetime:
    try:
        return moment + minutes * MINUTE
    except OverflowError:
        return moment


def local_day(moment: datetime, zone: tzinfo) -> date:
    """The day on the user's calendar, which is the one that people and agents are shown."""
    return local_time(moment, zone).date()


def days_anywhere(moment: datetime) -> set[date]:
    """Every day that `local_day` can give for the moment, whatever the zone."""
    return {local_day(moment, timezone(timedelta(hours=hours))) for hours in (-12, 0, 14)}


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


def misreadings_of(moment: datetime) -> list[datetime]:
    """The times that earlier releases made of `20260304091500` and its shorter forms, which they took for epochs."""
    # Fourteen and twelve digits were read as milliseconds. Each time is cut to the second.
    digits, epoch = f"{moment.year:04}{moment:%m%d%H%M%S}", datetime(1970, 1, 1)
    return [epoch + timedelta(seconds=int(digits[:length])) for length in (9, 10, 11)]


def partition_of(moment: datetime, now: datetime) -> str:
    """The first partition also holds everything earlier, and the open one everything later."""
    return min(max(month_of(moment), FIRST_MONTH), month_of(now))

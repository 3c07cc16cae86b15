"""When a schedule fires, and when `--at` means."""

from datetime import datetime, time, timedelta
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from cronsim import CronSim, CronSimError

from sweepkit.errors import InputError

_EXAMPLE = 'Give minute, hour, day, month and weekday, as in "0 2 * * *" for 02:00 every night.'


def next_firing(cron: str, zone: str, after: float) -> float:
    """A time of day that the clocks skip fires when they jump; one that they repeat fires once."""
    if len(cron.split()) != 5:
        raise InputError(f"--cron {cron!r} does not have five fields. {_EXAMPLE}")
    try:
        # In the repeated hour, the first answers lie in the past.
        moments = CronSim(cron, datetime.fromtimestamp(after, time_zone(zone)))
        return float(next(moment.timestamp() for moment in moments if moment.timestamp() > after))
    except CronSimError as error:
        raise InputError(f"--cron {cron!r}: {error}. {_EXAMPLE}") from error
    except StopIteration:
        raise InputError(f"--cron {cron!r} never fires. {_EXAMPLE}") from None


def read_moment(text: str, zone: str, now: float) -> float:
    """A time of day means its next occurrence."""
    present = datetime.fromtimestamp(now, time_zone(zone))
    try:
        if ":" in text[:3]:
            clock = time.fromisoformat(text if text[2] == ":" else f"0{text}")
            moment = datetime.combine(present.date(), clock, clock.tzinfo or present.tzinfo)
            return (moment + timedelta(days=moment.timestamp() <= now)).timestamp()
        moment = datetime.fromisoformat(text)
    except (ValueError, IndexError):
        raise InputError(f'--at {text!r} is not a time. Write it like 22:30 or "2030-01-31 22:30".') from None
    moment = moment.replace(tzinfo=moment.tzinfo or present.tzinfo)
    if moment.timestamp() < now - 60:
        raise InputError(f"--at {text!r} has passed: it is {present:%Y-%m-%d %H:%M} in {zone}.")
    return moment.timestamp()


def local_time(moment: float, zone: str) -> str:
    return f"{datetime.fromtimestamp(moment, time_zone(zone)):%a %Y-%m-%d %H:%M}"


def time_zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise InputError(f"{name!r} is not a time zone. Write it like Europe/Berlin or UTC.") from None

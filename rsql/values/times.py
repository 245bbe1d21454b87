"""Dates, times of day and durations as text, including those that engines hold and Python's types cannot."""

import math
import re
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from functools import total_ordering

MICROSECOND = timedelta(microseconds=1)
_EPOCH = datetime(1970, 1, 1)
_CALENDAR_YEARS = 400  # after which the Gregorian calendar repeats itself
_CALENDAR_CYCLE = timedelta(days=146_097)
_FAR_MOMENT = re.compile(r"([-+]?\d{4,})(-\d\d-\d\d.*)")
_BEFORE_CHRIST = re.compile(r" \(?BC\)?")

_UNITS = {
    "d": timedelta(days=1),
    "h": timedelta(hours=1),
    "min": timedelta(minutes=1),
    "s": timedelta(seconds=1),
    "ms": timedelta(milliseconds=1),
    "us": MICROSECOND,
}
_UNIT_NAMES = {"day": "d", "hour": "h", "minute": "min", "second": "s", "sec": "s"}
_AMOUNT = r"(\d+(?:\.\d+)?)\s*([a-z]+)\s*"


@total_ordering
@dataclass(frozen=True)
class OutOfRange:
    """Infinity, a year outside 1 to 9999, or the time 24:00. It sorts below or above every ordinary value."""

    text: str
    year: float  # 0 is 1 BC; only the sign matters for what has no year

    def __lt__(self, other: object) -> bool:
        if isinstance(other, OutOfRange):
            return (self.year, self.text) < (other.year, other.text)
        return self.year < 1

    def __str__(self) -> str:
        return self.text

    @property
    def is_infinite(self) -> bool:
        return math.isinf(self.year)

    @property
    def after_year(self) -> str:
        """The text from the dash before the month on."""
        return self.text[self.text.index("-", 1) :]


INFINITY, MINUS_INFINITY = OutOfRange("infinity", math.inf), OutOfRange("-infinity", -math.inf)
END_OF_DAY = OutOfRange("24:00:00", 1)
_INFINITIES = {"infinity": INFINITY, "-infinity": MINUS_INFINITY}


def parse_moment(text: str, as_date: bool) -> date | OutOfRange:
    """From ISO 8601, or an engine's spelling of it. A zoned moment is moved to UTC. Raises ValueError.

    With `as_date`, midnight is a date.
    """
    try:
        return _plain(datetime.fromisoformat(text), as_date)
    except (ValueError, OverflowError):
        if text.lower() in _INFINITIES:
            return _INFINITIES[text.lower()]
    common_era, before_christ = _BEFORE_CHRIST.subn("", text)
    found = _FAR_MOMENT.fullmatch(common_era)
    if not found:
        raise ValueError(text)
    year = 1 - int(found[1]) if before_christ else int(found[1])
    cycles, year_in_cycle = divmod(year - _EPOCH.year, _CALENDAR_YEARS)
    return _shifted(_plain(datetime.fromisoformat(f"{_EPOCH.year + year_in_cycle}{found[2]}"), as_date), cycles)


def _in_utc(moment: datetime) -> datetime:
    return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment


def _plain(moment: datetime, as_date: bool) -> date:
    moment = _in_utc(moment)
    return moment.date() if as_date and moment.time() == time() else moment


def _shifted(moment: date, cycles: int) -> date | OutOfRange:
    year = moment.year + cycles * _CALENDAR_YEARS
    if date.min.year <= year <= date.max.year:
        return moment.replace(year=year)
    return OutOfRange(f"{year:+05}{str(moment)[4:]}", year)


def moment_at(microseconds: int, as_date: bool) -> date | OutOfRange:
    """The moment that long after the start of 1970."""
    cycles, rest = divmod(microseconds, _CALENDAR_CYCLE // MICROSECOND)
    return _shifted(_plain(_EPOCH + rest * MICROSECOND, as_date), cycles)


def microseconds_of(value: date | time | timedelta | OutOfRange) -> int:
    """A finite moment since the start of 1970, a time since midnight, or a duration."""
    if isinstance(value, OutOfRange):
        cycles, year_in_cycle = divmod(int(value.year) - _EPOCH.year, _CALENDAR_YEARS)
        near = datetime.fromisoformat(f"{_EPOCH.year + year_in_cycle}{value.after_year}")
        return microseconds_of(near) + cycles * (_CALENDAR_CYCLE // MICROSECOND)
    if isinstance(value, time):
        value = datetime.combine(_EPOCH, value)
    if isinstance(value, date):
        value = (value if isinstance(value, datetime) else datetime.combine(value, time())) - _EPOCH
    return value // MICROSECOND


def time_at(microseconds: int) -> time:
    return (_EPOCH + microseconds * MICROSECOND).time()


def parse_time(text: str) -> time | OutOfRange:
    """A time of day, moved to UTC if it has a zone. Raises ValueError."""
    if text in ("24:00", END_OF_DAY.text):
        return END_OF_DAY
    padded = "0" + text if text[1:2] == ":" else text
    return _in_utc(datetime.combine(_EPOCH, time.fromisoformat(padded))).time()


def show_duration(duration: timedelta) -> str:
    """Such as 2d 3h, 10min 5s or -1.5s."""
    parts, rest = [], abs(duration)
    for unit in ("d", "h", "min"):
        count, rest = divmod(rest, _UNITS[unit])
        parts += [f"{count}{unit}"] if count else []
    if rest or not parts:
        parts.append(f"{Decimal(rest // MICROSECOND).scaleb(-6).normalize():f}s")
    return ("-" if duration < timedelta() else "") + " ".join(parts)


def parse_duration(text: str) -> timedelta | OutOfRange:
    """What `show_duration` writes; units may be spelled out. Raises ValueError or KeyError."""
    spelled = text.lower()
    if spelled in _INFINITIES:
        return _INFINITIES[spelled]
    if not re.fullmatch(rf"-?({_AMOUNT})+", spelled):
        raise ValueError(text)
    total = Decimal()
    for amount, word in re.findall(_AMOUNT, spelled):
        unit = word if word in _UNITS else _UNIT_NAMES[word.removesuffix("s")]
        total += Decimal(amount) * (_UNITS[unit] // MICROSECOND)
    return math.ceil(-total if spelled.startswith("-") else total) * MICROSECOND

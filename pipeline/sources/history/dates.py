"""Reads the ends of a period. A day or a month is taken whole, in UTC."""

import re
from datetime import UTC, date, datetime, timedelta

_AGO = re.compile(r"(\d{1,4})[ .](day|week|month|year)s?(?:[ .]ago)?")
_DAYS = {"day": 1, "week": 7, "month": 30, "year": 365}
_YEAR_OR_MONTH = re.compile(r"(\d{4})(?:-(\d\d))?")
_DAY = re.compile(r"\d{4}-?\d\d-?\d\d")
_SECOND = timedelta(seconds=1)


def period(text: str) -> tuple[datetime, datetime]:
    """The first and the last second that the text means. Raises ValueError or OverflowError."""
    text = text.strip()
    if ago := _AGO.fullmatch(text.lower()):
        return _day(datetime.now(UTC).date() - timedelta(days=int(ago[1]) * _DAYS[ago[2]]))
    if found := _YEAR_OR_MONTH.fullmatch(text):
        first = datetime(int(found[1]), int(found[2] or 1), 1, tzinfo=UTC)
        following = (first + timedelta(days=31 if found[2] else 366)).replace(day=1)
        return first, following - _SECOND
    if _DAY.fullmatch(text):
        return _day(date.fromisoformat(text))
    moment = datetime.fromisoformat(text)
    moment = moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    return moment, moment


def _day(day: date) -> tuple[datetime, datetime]:
    first = datetime(day.year, day.month, day.day, tzinfo=UTC)
    return first, first + (timedelta(days=1) - _SECOND)

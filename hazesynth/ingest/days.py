"""Days as groups for a split. A night's fog belongs whole to the day on which it began."""

from collections import Counter
from collections.abc import Sequence
from datetime import date, datetime, time, timedelta, timezone

from .times import Moment, day_of

_LULL = timedelta(hours=6)  # fog that returns within this is the same fog
_DAY = timedelta(days=1)


def fog_days(moments: Sequence[Moment], foggy: Sequence[bool]) -> list[date]:
    """The day of each moment. A day ends at midnight; or, if fog lies across midnight, when that fog has ended.

    Fog that lasts past the following midnight too is cut at noon, so that a foggy week is still seven groups.
    """
    moments = _on_one_clock(moments)
    fog = sorted(
        moment for moment, is_fog in zip(moments, foggy, strict=True) if is_fog and isinstance(moment, datetime)
    )
    spells: list[list[datetime]] = []
    for moment in fog:
        if not spells or moment - spells[-1][1] > _LULL:
            spells.append([moment, moment])
        spells[-1][1] = moment
    night_ends: dict[date, datetime] = {}
    for start, end in spells:
        for nights in range(1, (end.date() - start.date()).days + 1):
            day = start.date() + nights * _DAY
            night_ends[day] = end if day == end.date() else datetime.combine(day, time(12))
    return [
        moment.date() - _DAY
        if isinstance(moment, datetime) and moment <= night_ends.get(moment.date(), datetime.min)
        else day_of(moment)
        for moment in moments
    ]


def _on_one_clock(moments: Sequence[Moment]) -> list[Moment]:
    """Without zones: those that have one are first moved to the commonest."""
    zoned = {index: moment for index, moment in enumerate(moments) if isinstance(moment, datetime) and moment.tzinfo}
    if not zoned:
        return list(moments)
    zone = timezone(Counter(moment.utcoffset() or timedelta() for moment in zoned.values()).most_common(1)[0][0])
    return [
        zoned[index].astimezone(zone).replace(tzinfo=None) if index in zoned else m for index, m in enumerate(moments)
    ]

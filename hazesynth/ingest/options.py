"""What a user can tell `import`, so that it need not find out."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields
from datetime import timedelta
from zoneinfo import ZoneInfo

from ..errors import InputError
from .durations import parse_duration
from .times import DATE_ORDERS
from .units import metres_in

NONE = "none"
"""As the value of an option: there is no such column, cap or code."""


@dataclass(frozen=True)
class LabelOptions:
    """The keywords of `import_photos` that say how labels are read. Each overrules what a header says."""

    sheet: str | None = None
    file_column: str | None = None
    visibility_column: str | None = None
    visibility_unit: str | None = None
    level_column: str | None = None
    group_column: str | None = None
    time_column: str | None = None
    date_order: str | None = None
    decimal_mark: str | None = None
    missing: Sequence[str | float] | str = ()
    cap: float | str | None = None
    max_gap: str | timedelta = "10min"
    clock_offset: str | timedelta = "0"
    time_zone: str | None = None

    def __post_init__(self) -> None:
        if self.visibility_unit and not metres_in(self.visibility_unit):
            raise InputError(f"--visibility-unit must be m, km, mi, ft or such as 100m, not {self.visibility_unit!r}")
        if self.visibility_column and self.level_column:
            raise InputError("give either --visibility-column or --level-column")
        if self.date_order not in (None, *DATE_ORDERS):
            raise InputError(f"--date-order must be dmy, mdy or ymd, not {self.date_order!r}")
        if self.decimal_mark not in (None, ".", ","):
            raise InputError(f"--decimal-mark must be . or , and not {self.decimal_mark!r}")
        if parse_duration(self.max_gap) < timedelta(0):
            raise InputError("--max-gap cannot be negative")
        parse_duration(self.clock_offset)
        self.zone()
        self.cap_metres()

    def needs_table(self) -> bool:
        return any(getattr(self, field.name) for field in fields(self) if field.name.endswith("_column"))

    def missing_codes(self) -> list[str]:
        codes = self.missing.split(",") if isinstance(self.missing, str) else self.missing
        return [str(code).strip() for code in codes]

    def cap_metres(self) -> float | None:
        """The sensor's cap: infinite if there is none, and None if it is to be found."""
        if self.cap is None:
            return None
        try:
            metres = math.inf if self.cap == NONE else float(self.cap)
        except ValueError:
            metres = 0
        if not metres > 0:
            raise InputError(f"--cap must be a number of metres, or none, and not {self.cap!r}")
        return metres

    def zone(self) -> ZoneInfo | None:
        try:
            return ZoneInfo(self.time_zone) if self.time_zone else None
        except (KeyError, OSError, ValueError):
            raise InputError(f"--time-zone must be a name such as Europe/Oslo, not {self.time_zone!r}") from None

"""Units of distance, in an option, a cell or a column's title."""

import re

from .._io.tables import words_in

_METRES_IN = {
    **dict.fromkeys(["m", "metre", "metres", "meter", "meters"], 1.0),
    **dict.fromkeys(["dam", "decametres", "decameters"], 10.0),
    **dict.fromkeys(["hm", "hectometres", "hectometers"], 100.0),
    **dict.fromkeys(["km", "kilometre", "kilometres", "kilometer", "kilometers"], 1000.0),
    **dict.fromkeys(["ft", "foot", "feet"], 0.3048),
    **dict.fromkeys(["yd", "yard", "yards"], 0.9144),
    **dict.fromkeys(["mi", "mile", "miles", "sm", "statutemiles"], 1609.344),
    **dict.fromkeys(["nm", "nmi", "nauticalmile", "nauticalmiles"], 1852.0),
}
UNIT_WORDS = frozenset(_METRES_IN)
_MULTIPLE = re.compile(rf"(?:in)?[x×*]?(?:(?P<factor>10*|0[.,]0*1)(?:'?sof)?)?(?P<unit>{'|'.join(_METRES_IN)})")
_BRACKETS = re.compile(r"[(\[]([^()\[\]]*)[)\]]")
_SCALED = re.compile(r"0'?s of|hundred|thousand|\btens\b|tenth|\blog|\bln\b|\bper\b|[x×*/^] ?\d|\d ?[/^]|m ?[-⁻][1¹]")


def metres_in(unit: str) -> float | None:
    """The metres in a unit such as km, miles or 100 m; None if it is not one."""
    if not (parts := _MULTIPLE.fullmatch("".join(unit.casefold().split()))):
        return None
    return float((parts["factor"] or "1").replace(",", ".")) * _METRES_IN[parts["unit"]]


def unit_in_title(title: str) -> str | None:
    """The unit that a title plainly gives, as in mor_m, "MOR 10 min (km)" or "Visibility (100 m)".

    In vis_10m, the 10 m may be the unit, the sensor's height or ten minutes, so that gives none.
    """
    units = [text.strip() for text in _BRACKETS.findall(title) if metres_in(text)]
    rest = _BRACKETS.sub(lambda found: " " if metres_in(found[1]) else found[0], title)
    words = " ".join(words_in(rest)).replace("nautical ", "nautical").split()
    units += [
        word for before, word in zip(["", *words], words, strict=False) if word in _METRES_IN and not before.isdigit()
    ]
    is_plain = len(set(map(metres_in, units))) == 1 and not _SCALED.search(rest.casefold().replace("_", " "))
    return units[0] if is_plain else None

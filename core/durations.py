"""Units of time, and durations as flags and config files write them."""

import re

MINUTE, HOUR, DAY, WEEK = 60, 3600, 86400, 604800
UNITS = {"ms": 0.001, "s": 1, "m": MINUTE, "h": HOUR, "d": DAY, "w": WEEK}

_PART = r"([0-9]{1,12}(?:\.[0-9]{1,9})?)\s*(ms|[smhdw])"
DURATION = rf"^(?:{_PART}){{1,5}}$"


def parse_duration(text: str) -> int | None:
    """Return the whole seconds in `90s`, `1.5h` or `1h30m`, or `None` for any other text."""
    if not re.fullmatch(DURATION, text):
        return None
    return round(sum(float(size) * UNITS[unit] for size, unit in re.findall(_PART, text)))

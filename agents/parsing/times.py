"""Durations and windows of time, as people say them. Every parser reads them here, so each means one thing.

`DURATION` and `WINDOW` are regular expressions with no groups, to build into larger ones that ignore case.
"""

import re

from core.durations import DAY, HOUR, MINUTE, WEEK

_SMALL = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen
    seventeen eighteen nineteen"""
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
NUMBERS = {word: n for n, word in enumerate(_SMALL.split())} | {w: 20 + 10 * n for n, w in enumerate(_TENS.split())}
UNITS = {
    name: seconds
    for seconds, names in {
        1: "s sec secs second seconds",
        MINUTE: "m min mins minute minutes",
        HOUR: "h hr hrs hour hours",
        DAY: "d day days",
        WEEK: "w week weeks",
        30 * DAY: "month months",
    }.items()
    for name in names.split()
}
# The asker's time zone is unknown, so each reaches back far enough to hold all of what it names.
NAMED_WINDOWS = {
    **dict.fromkeys(("today", "this morning", "overnight", "last night"), DAY),
    "yesterday": 2 * DAY,
    "this week": WEEK,
}

_VAGUE = {"a": 1, "an": 1, "half": 0.5, "half a": 0.5, "half an": 0.5, "few": 5, "a few": 5}
_VAGUE |= dict.fromkeys(("couple", "a couple", "couple of", "a couple of"), 2)
_UNIT = f"(?:{'|'.join(sorted(UNITS, key=len, reverse=True))})(?![a-z])"
_SPELT = rf"(?:{_TENS.replace(' ', '|')})[ -](?:{'|'.join(_SMALL.split()[1:10])})|{'|'.join([*NUMBERS, *_VAGUE])}"
_COUNT = rf"(?:[0-9]{{1,6}}(?:\.[0-9]{{1,2}})? ?|(?:{_SPELT}) )"
DURATION = rf"(?:{_COUNT}{_UNIT}(?: ?[0-9]{{1,2}} ?{_UNIT}){{0,2}})"
WINDOW = rf"(?:{'|'.join(NAMED_WINDOWS)}|(?:the )?(?:last|past) (?:{DURATION}|{_UNIT}))"


def duration_seconds(text: str) -> int | None:
    """Return the seconds in `10m`, `1h 30m`, `two hours` or `half an hour`, or `None` for any other text."""
    text = text.lower()
    if not re.fullmatch(DURATION, text):
        return None
    return int(sum(_count(count.strip()) * UNITS[unit] for count, unit in re.findall(f"({_COUNT})({_UNIT})", text)))


def window_seconds(text: str) -> int | None:
    """Return how far back `today`, `last hour` or `the past 2 days` reaches, or `None` for any other text."""
    text = text.lower()
    if recent := re.fullmatch("(?:the )?(?:last|past) (.+)", text):
        return NAMED_WINDOWS.get(text) or UNITS.get(recent[1]) or duration_seconds(recent[1])
    return NAMED_WINDOWS.get(text)


def _count(text: str) -> float:
    if text[0].isdigit():
        return float(text)
    return _VAGUE.get(text) or sum(NUMBERS[word] for word in re.split("[ -]", text))

"""When a schedule runs: cron expressions, read on the wall clock of a time zone.

As in Debian's cron, a fixed time that a change to summer time skips runs as the gap ends, and one that the change back
repeats runs the first time only.
"""

from collections.abc import Iterator
from datetime import datetime
from heapq import merge
from itertools import groupby, islice, pairwise
from typing import Annotated
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from cronsim import CronSim, CronSimError
from pydantic import AfterValidator

from core.values import Value

MIN_INTERVAL = 5 * 60

_MAX_CLOCK_SHIFT = 3 * 3600  # of any zone's clocks


def checked_cron(expression: str) -> str:
    if len(expression.split()) != 5:
        raise ValueError("a cron expression has five fields, such as 0 9 * * MON-FRI")
    try:
        runs = list(islice(_runs(expression, "UTC", 1_700_000_000), 70))
    except CronSimError as error:
        raise ValueError(f"that is not a cron expression ({str(error).lower()})") from None
    if not runs:
        raise ValueError("that date never comes")
    if any(later - earlier < MIN_INTERVAL for earlier, later in pairwise(runs)):
        raise ValueError(f"a schedule runs at most every {MIN_INTERVAL // 60} minutes")
    return expression


def _known_zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise ValueError("that is not a time zone; write one such as Europe/Berlin or UTC") from None
    return name


Cron = Annotated[str, AfterValidator(checked_cron)]
Zone = Annotated[str, AfterValidator(_known_zone)]


class Timing(Value):
    crons: tuple[str, ...]
    zone: str = "UTC"

    def after(self, moment: float) -> Iterator[float]:
        """Yield every run later than `moment`, in order."""
        runs = merge(*(_runs(cron, self.zone, moment) for cron in self.crons))
        return (run for run, _ in groupby(runs) if run > moment)

    def latest(self, moment: float) -> float:
        """Return the last run up to and including `moment`."""
        # Within a repeated hour, an earlier instant can have a later wall time, so the search starts beyond it.
        backwards = (_runs(cron, self.zone, moment + _MAX_CLOCK_SHIFT, reverse=True) for cron in self.crons)
        return max(next((run for run in runs if run <= moment), 0) for runs in backwards)

    def local(self, moment: float) -> str:
        return f"{(time := datetime.fromtimestamp(moment, ZoneInfo(self.zone))):%a} {time.day} {time:%b %H:%M}"

    def __str__(self) -> str:
        from cronsim.explain import explain

        sentences = " and ".join(words[0].lower() + words[1:] for words in map(explain, self.crons))
        return f"{sentences} ({self.zone})"


def _runs(cron: str, zone: str, start: float, reverse: bool = False) -> Iterator[float]:
    return (run.timestamp() for run in CronSim(cron, datetime.fromtimestamp(start, ZoneInfo(zone)), reverse))

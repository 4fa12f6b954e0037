"""A timetable as a person gave it, which may leave out the days, the times or the zone."""

import re

from core.timing import Timing
from core.values import Value


class Timetable(Value):
    timing: Timing  # with a default for whatever was not named
    zone_named: bool
    days_named: bool
    times_named: bool
    once: bool  # at most, in a day

    def over(self, old: Timing) -> Timing:
        """Return `old` with the days, times and zone that this names."""
        by_interval = re.search("[*-]", "".join(old.crons[0].split()[:2]))
        times = self.timing if self.times_named or (self.once and by_interval) else old
        clocks = [cron.split()[:2] for cron in times.crons]
        days = (self.timing if self.days_named else old).crons[0].split()[2:]
        zone = (self.timing if self.zone_named else old).zone
        return Timing(crons=tuple(" ".join(clock + days) for clock in clocks), zone=zone)

from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.errors import KubehandError
from workers.schedules.asking import read_schedule

BERLIN, YORK = "Europe/Berlin", "America/New_York"


@pytest.mark.parametrize(
    ("text", "crons", "zone", "command"),
    [
        ("every weekday at 9am Berlin time, post a digest of shop here", "0 9 * * 1-5", BERLIN, "a digest of shop"),
        ("morning! it would be great to get a digest each workday at 8", "0 8 * * 1-5", "UTC", "a digest"),
        ("a digest every day at 7 am IST", "0 7 * * *", "Asia/Kolkata", "a digest"),
        ("give us a weekly summary of shop at 4pm in Berlin", "0 16 * * 1", BERLIN, "a digest of shop"),
        ("post a digest every morning", "0 9 * * *", "UTC", "a digest"),
        ("Can you send us the shop digest on Mondays at 8:30 CET?", "30 8 * * 1", BERLIN, "the shop digest"),
        ("daily digest at 5pm New York time please", "0 17 * * *", YORK, "digest"),
        ("set up a weekly digest for shop", "0 9 * * 1", "UTC", "a digest for shop"),
        ("digest mon-fri 07.45 Europe/Berlin", "45 7 * * 1-5", BERLIN, "digest"),
        ("I'd like a digest every Tuesday and Thursday at noon ET", "0 12 * * 2,4", YORK, "a digest"),
        ("every day at 9 and 5, digest", "0 9,17 * * *", "UTC", "digest"),
        ("send a digest at 9am and 5:30pm on weekdays", "0 9 * * 1-5|30 17 * * 1-5", "UTC", "a digest"),
        ("every evening at 6 post a digest", "0 18 * * *", "UTC", "a digest"),
        ("every night at 2 post a digest", "0 2 * * *", "UTC", "a digest"),
        ("post a digest twice a day", "0 9,17 * * *", "UTC", "a digest"),
        ("post a digest every day except Sunday at half past 8", "30 8 * * 1,2,3,4,5,6", "UTC", "a digest"),
        ("digest on the first monday of the month at 10 UTC+2", "0 10 * * 1#1", "Etc/GMT-2", "digest"),
        ("digest on the 1st and 15th of every month", "0 9 1,15 * *", "UTC", "digest"),
        ("monthly digest on the last day at 12am", "0 0 L * *", "UTC", "digest"),
        ("every friday to monday at 12pm pacific time post a digest", "0 12 * * 0,1,5,6", "America/Los_Angeles", None),
        ("every hour, kubectl get pods -n shop -o wide", "0 * * * *", "UTC", "kubectl get pods -n shop -o wide"),
        ("run `kubectl logs daily --since=1h` every 2 hours", "0 */2 * * *", "UTC", "kubectl logs daily --since=1h"),
        ("kubectl top nodes every 15 minutes", "*/15 * * * *", "UTC", "kubectl top nodes"),
        ("show failing pods every 30 min from 9 to 5 on weekdays", "*/30 9-16 * * 1-5", "UTC", "show failing pods"),
        ("hourly at :20, get events in shop", "20 * * * *", "UTC", "get events in shop"),
        ("every morning, what's wrong in shop?", "0 9 * * *", "UTC", "what's wrong in shop"),
        ('schedule "get nodes" with cron 5 4 * * SUN in Tokyo time', "5 4 * * SUN", "Asia/Tokyo", "get nodes"),
        ("post a digest on cron `0 9 * * 1-5`", "0 9 * * 1-5", "UTC", "a digest"),
        ("every day at 8, run tool idle_claims size=5", "0 8 * * *", "UTC", "run tool idle_claims size=5"),
        ("restart checkout every night at 3am", "0 3 * * *", "UTC", "restart checkout"),
    ],
)
def test_a_timetable_is_read_wherever_its_pieces_are(text, crons, zone, command):
    asked = read_schedule(text)
    assert ("|".join(asked.timing.crons), asked.timing.zone) == (crons, zone)
    assert command in (None, asked.command)


@pytest.mark.parametrize(
    "text",
    [
        "why does checkout crash every night at 3am?",
        "checkout restarts every hour",
        "every night at 3am checkout falls over",
        "show me the cronjobs that run every hour",
        "create a cronjob that runs the backup every night",
        "kubectl create cronjob b --image=busybox --schedule '0 9 * * *'",
        "set the schedule of backup to 0 3 * * *",
        "kubectl get cronjob nightly",
        "restart daily-report",
        "run nightly",
        "show me the daily digest",
        "pause the daily digest",
        "stop posting the digest every morning",
        "we do not need a digest every day",
        "daily digest",
        "list every pod in shop",
    ],
)
def test_a_remark_about_time_is_not_a_schedule(text):
    assert read_schedule(text) is None


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("post a digest every minute", "at most every 5 minutes"),
        ("post a digest every 10 seconds", "at most every 5 minutes"),
        ("post a digest every 7 hours", "evenly"),
        ("post a digest every other Monday", "name the days"),
        ("post a digest every 3 days", "name the days"),
        ("every day at 25:00 post a digest", "not a time of day"),
        ("every day at 9 Narnia time post a digest", "narnia time"),
        ("every day at 9 my time post a digest", "name a city"),
        ("post a digest on cron 0 9 31 2 *", "not a cron expression"),
        ("post a digest every day and every hour on mondays and every month", "."),
    ],
)
def test_a_timetable_that_cannot_be_kept_is_refused_rather_than_rounded(text, complaint):
    with pytest.raises(KubehandError, match=complaint):
        read_schedule(text)


PIECES = """every each day weekday monday at 9 0 99 12pm 7:75 and to of the month first hours minutes
    UTC+99 time except , ` post digest cron *"""


@given(st.lists(st.sampled_from(PIECES.split()), max_size=12))
def test_any_jumble_gives_a_timetable_that_runs_or_a_plain_error(words):
    with suppress(KubehandError):
        if asked := read_schedule("post a digest every " + " ".join(words)):
            assert next(asked.timing.after(1_800_000_000)) > 1_800_000_000

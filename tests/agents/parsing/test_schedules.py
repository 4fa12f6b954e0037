from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agents.parsing.schedules.sentences import read_move, read_schedule
from core.errors import KubehandError
from core.timing import Timing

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
        ("every day at 9 and midnight post a digest", "0 0,9 * * *", "UTC", "a digest"),
        ("every night at 12 post a digest", "0 0 * * *", "UTC", "a digest"),
        ("post a digest at 9, 1 and 5:30 every weekday", "0 9,13 * * 1-5|30 17 * * 1-5", "UTC", "a digest"),
        ("post a digest every morning and evening at 8", "0 8,20 * * *", "UTC", "a digest"),
        ("every hour from 9:30 to 17:00 post a digest", "30 9-16 * * *", "UTC", "a digest"),
        ("post a digest every month on the fourth Friday", "0 9 * * 5#4", "UTC", "a digest"),
        ("post a weekly digest, Friday at 9am Zürich time", "0 9 * * 5", "Europe/Zurich", None),
        ("every day at 9 kubectl get pods -n mon", "0 9 * * *", "UTC", "kubectl get pods -n mon"),
        ("kubectl get pods -n mon every Friday", "0 9 * * 5", "UTC", "kubectl get pods -n mon"),
        ("every morning kubectl describe cronjob monthly", "0 9 * * *", "UTC", "kubectl describe cronjob monthly"),
        ("kubectl get cronjob nightly every day", "0 9 * * *", "UTC", "kubectl get cronjob nightly"),
        ("every hour show pods sorted by creation time", "0 * * * *", "UTC", "show pods sorted by creation time"),
    ],
)
def test_a_timetable_is_read_wherever_its_pieces_are(text, crons, zone, command):
    asked = read_schedule(text)
    assert ("|".join(asked.timetable.timing.crons), asked.timetable.timing.zone) == (crons, zone)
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
        ("every 2 hours starting at 9 post a digest", "could not follow"),
        ("every 15 minutes in the morning post a digest", "could not follow"),
        ("every 30 minutes between 9:30 and 11:30 post a digest", "on the hour"),
        ("post a digest every day and every hour on mondays and every month", "."),
    ],
)
def test_a_timetable_that_cannot_be_kept_is_refused_rather_than_rounded(text, complaint):
    with pytest.raises(KubehandError, match=complaint):
        read_schedule(text)


@pytest.mark.parametrize(
    ("to", "cron", "zone"),
    [
        ("10am", "0 10 * * 1-5", BERLIN),
        ("the evening", "0 18 * * 1-5", BERLIN),
        ("every 2 hours", "0 */2 * * 1-5", BERLIN),
        ("Tuesday", "30 7 * * 2", BERLIN),
        ("Mondays and Thursdays", "30 7 * * 1,4", BERLIN),
        ("daily", "30 7 * * *", BERLIN),
        ("Friday at 5pm", "0 17 * * 5", BERLIN),
        ("8 on weekends", "0 8 * * 0,6", BERLIN),
        ("New York time", "30 7 * * 1-5", YORK),
    ],
)
def test_a_move_changes_only_what_it_names(to, cron, zone):
    before = Timing(crons=("30 7 * * 1-5",), zone=BERLIN)
    assert read_move(f"move the digest to {to}").to.over(before) == Timing(crons=(cron,), zone=zone)


def test_an_interval_outlasts_a_move_to_other_days_but_not_to_once_a_day():
    moves = (read_move(f"change the digest to {to}").to for to in ("weekends", "daily"))
    assert [each.over(Timing(crons=("0 * * * *",))).crons for each in moves] == [("0 * * * 0,6",), ("0 9 * * *",)]


PIECES = """every each day weekday monday at 9 0 99 12pm 7:75 and to of the month first hours minutes
    UTC+99 time except , ` post digest cron *"""


@given(st.lists(st.sampled_from(PIECES.split()), max_size=12))
def test_any_jumble_gives_a_timetable_that_runs_or_a_plain_error(words):
    with suppress(KubehandError):
        if asked := read_schedule("post a digest every " + " ".join(words)):
            assert next(asked.timetable.timing.after(1_800_000_000)) > 1_800_000_000

from datetime import datetime
from itertools import islice, pairwise
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.config_file import read_config
from core.errors import KubehandError
from core.timing import Timing


def at(text):
    return datetime.fromisoformat(text).timestamp()


def runs(cron, start, number=3):
    return list(islice(Timing(crons=(cron,), zone="Europe/Berlin").after(at(start)), number))


def test_nine_stays_nine_on_the_wall_when_the_clocks_change():
    assert runs("0 9 * * *", "2027-03-27T00:00Z", 2) == [at("2027-03-27T08:00Z"), at("2027-03-28T07:00Z")]


def test_a_time_that_is_skipped_runs_as_the_gap_ends():
    assert runs("30 2 * * *", "2027-03-27T12:00Z", 2) == [at("2027-03-28T03:00+02"), at("2027-03-29T02:30+02")]


def test_a_time_that_is_repeated_runs_once_even_when_asked_from_within_the_repeat():
    first, next_day = at("2027-10-31T02:30+02"), at("2027-11-01T02:30+01")
    assert runs("30 2 * * *", "2027-10-30T12:00Z", 2) == [first, next_day]
    assert runs("30 2 * * *", "2027-10-31T02:10+01", 1) == [next_day]
    assert Timing(crons=("30 2 * * *",), zone="Europe/Berlin").latest(at("2027-10-31T02:10+01")) == first


def test_an_hourly_schedule_keeps_its_pace_through_the_repeat():
    assert {b - a for a, b in pairwise(runs("0 * * * *", "2027-10-30T22:00Z", 6))} == {3600}


@given(
    st.sampled_from(["30 2 * * *", "0 2,3 * * *", "*/20 * * * *", "15 1-3 * * *", "0 0 * * *"]),
    st.sampled_from(
        [("Europe/Berlin", "2027-03-28"), ("Europe/Berlin", "2027-10-31"), ("America/Havana", "2027-03-14")]
    ),
    st.integers(0, 8 * 3600),
)
def test_looking_back_and_looking_ahead_agree(cron, change, offset):
    timing, moment = Timing(crons=(cron,), zone=change[0]), at(f"{change[1]}T00:00Z") + offset
    latest = timing.latest(moment)
    assert latest <= moment < next(timing.after(latest))
    assert next(timing.after(latest - 1)) == latest


@pytest.mark.parametrize(
    ("entry", "complaint"),
    [
        ("slack: C1, cron: '* * * * *'", "at most every 5 minutes"),
        ("slack: C1, cron: daily", "five fields"),
        ("slack: C1, cron: 0 9 * * *, timezone: Berlin", "not a time zone"),
        ("slack: '#ops', cron: 0 9 * * *", "rather than its name"),
        ("teams: General, cron: 0 9 * * *", "not a name or a chat"),
        ("slack: C2, cron: 0 9 * * *", "add C2 to the `match`"),
        ("cron: 0 9 * * *", "either `slack` or `teams`"),
        ("slack: C1, cron: 0 9 * * *, namespace: bank", "not one of that channel's namespaces"),
        ("slack: C1, cron: 0 9 * * *, cluster: moon", "not one of that channel's clusters"),
    ],
)
def test_a_mistake_in_a_configured_schedule_is_named_with_its_line(tmp_path, entry, complaint):
    path = tmp_path / "config.yaml"
    channels = "channels: [{match: C1, namespaces: shop}, {match: '*'}]"
    path.write_text(f"clusters: {{prod: {{}}}}\n{channels}\nschedules:\n  morning: {{{entry}, run_as: {{user: d}}}}\n")
    with pytest.raises(KubehandError, match=f"line 4: schedules.morning.*{complaint}"):
        read_config(path)


@pytest.mark.parametrize("page", ["digests.md", "incidents.md"])
def test_the_config_in_the_manual_is_valid(tmp_path, page):
    text = (Path(__file__).parents[2] / "docs" / page).read_text()
    (tmp_path / "config.yaml").write_text(text.partition("```yaml\n")[2].partition("```")[0])
    config = read_config(tmp_path / "config.yaml")
    assert config.schedules or config.alerts

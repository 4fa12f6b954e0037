"""Politeness and time mean the same to every parser."""

import pytest

from agents.parsing.controls import control_in
from agents.parsing.text import SHORTHAND, normalise, without_politeness
from agents.parsing.times import duration_seconds, window_seconds
from core.durations import parse_duration


@pytest.mark.parametrize("word", f"please thanks kindly {SHORTHAND['please']} {SHORTHAND['thanks']}".split())
def test_any_polite_word_may_close_a_control(word):
    assert control_in(f"approve {word}").word == "approve"


@pytest.mark.parametrize("text", ["plz approve", "pls approve", "\u200bHey,\xa0can u approve it, thx!"])
def test_a_polite_approval_is_one(text):
    assert control_in(text).word == "approve"


@pytest.mark.parametrize("text", ["would you approve this", "will you approve it", "plz approve?", "just approved"])
def test_a_question_or_a_report_is_not_consent(text):
    assert control_in(text) is None


@pytest.mark.parametrize(
    ("text", "rest"),
    [("Could you plz get pods? Thanks!", "get pods"), ("get pods?", "get pods?"), ("hive ty-1", "hive ty-1")],
)
def test_politeness_is_taken_off(text, rest):
    assert without_politeness(text) == rest


def test_normalising():
    assert normalise("\ufeffwhat’s\xa0 “up”？\n") == 'what\'s "up"?'


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("90s", 90), ("1h30m", 5400), ("1.5h", 5400), ("2 d", 172800), ("90", None), ("h", None), ("-1h", None)],
)
def test_a_strict_duration(text, seconds):
    assert parse_duration(text) == seconds


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("10 min", 600),
        ("1h 30m", 5400),
        ("half an hour", 1800),
        ("twenty-five minutes", 1500),
        ("sixteen hours", 57600),
        ("a couple of days", 172800),
        ("am", None),
        ("5 miles", None),
    ],
)
def test_a_spoken_duration_is_the_same_in_a_freeze(text, seconds):
    assert duration_seconds(text) == seconds
    assert not seconds or control_in(f"freeze shop for {text}").seconds == seconds


@pytest.mark.parametrize(("text", "seconds"), [("this morning", 86400), ("last night", 86400), ("the past hour", 3600)])
def test_a_window_is_the_same_in_the_audit_log(text, seconds):
    assert window_seconds(text) == control_in(f"what did you change {text}").seconds == seconds

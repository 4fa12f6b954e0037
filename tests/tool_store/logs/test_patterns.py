import random
import string

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tool_store.logs.patterns import MAX_PATTERNS, PatternCounter, merged
from tool_store.logs.severity import is_error


def fold(lines):
    folder = PatternCounter("pod")
    for line in lines:
        folder.add(line, is_error(line), "")
    return folder, {pattern.text: pattern.count for pattern in merged(folder.patterns)}


@pytest.mark.parametrize(
    "line",
    [
        "ERROR could not save",
        '{"level":"error","msg":"boom"}',
        '{"level":50,"msg":"boom"}',
        "E1225 05:00:00.1 1 reflector.go:12] watch ended",
        '10.0.0.1 - - "GET /cart HTTP/1.1" 502 17',
        "level=info status=503 path=/",
        "java.lang.NullPointerException",
        "KeyError: 'id'",
        "panic: runtime fault",
        "dial tcp 10.0.0.2:5432: connection refused",
        "2026/12/25 [emerg] bind() to port 80",
    ],
)
def test_errors_are_recognised_in_the_usual_formats(line):
    assert is_error(line)


@pytest.mark.parametrize(
    "line",
    [
        "sync finished, 0 errors",
        "done errors=0 failed=0",
        '{"msg":"ok","error":null}',
        "INFO retrying after an earlier failure",
        "GET /error 200 512",
        "GET /cart 503ms",
        "listening on port 5000",
    ],
)
def test_routine_lines_that_mention_errors_are_not_errors(line):
    assert not is_error(line)


def test_only_what_varies_is_masked():
    _, found = fold(f"GET /orders/{n} 200 from 10.0.{n}.7 in {n}ms" for n in range(50))
    assert found == {"GET /orders/<*> 200 from <*> in <*>": 50}


def test_long_lines_fold_however_long_their_values_are():
    _, found = fold(f'{{"id":{7**n},"msg":"{"served from the cache " * 40}"}}' for n in range(30))
    assert list(found.values()) == [30]


def test_a_word_with_many_values_is_masked_but_two_outcomes_stay_apart():
    logins = [f"user {name} logged in" for name in ("ann", "bo", "cy", "di", "ed", "flo")]
    _, found = fold([*logins, "the payment was taken", "the payment was declined"])
    assert found == {"user <*> logged in": 6, "the payment was taken": 1, "the payment was declined": 1}


def test_no_amount_of_unique_lines_crowds_out_an_error():
    letters = random.Random(1)
    noise = [
        "INFO " + " ".join("".join(letters.choices(string.ascii_lowercase, k=6)) for _ in "ab") for _ in range(2000)
    ]
    folder, found = fold(["FATAL disk is full", *noise])
    assert found["FATAL disk is full"] == 1
    assert len(folder.patterns) == MAX_PATTERNS + 1
    assert sum(found.values()) + folder.forgotten == 2001


@given(st.lists(st.text("ab1 ,\0.", max_size=9), max_size=80))
def test_every_line_is_counted_once(lines):
    folder, _ = fold(lines)
    assert sum(pattern.count for pattern in merged(folder.patterns)) + folder.forgotten == len(lines)

"""A short, seeded part of `make chaos`."""

from lab.chaos.running import run_chaos

FAULTS = ("kill-before-write", "kill-after-write", "api-drops-write", "redis-restart", "chat-5xx", "events-twice")


def test_nothing_is_lost_repeated_or_unapproved_under_faults(lab, namespace, tmp_path):
    result = run_chaos(lab, tmp_path, namespace, seed=1, reads=12, plans=24, seconds=9, faults=FAULTS)
    assert not result.violations
    assert result.writes
    assert result.struck.total()

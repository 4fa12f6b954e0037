import pytest

from lab.cluster import LabError
from lab.evaluation.judging import objection
from lab.evaluation.report import compare
from lab.evaluation.scoring import rate, summarise
from lab.evaluation.traces import Conditions, Exchange, Run, Trace, Write, open_run, read_run, record

CONDITIONS = Conditions(subject="no model", tasks=list("abcde"))


def trace(task, status="proposed", code=200, **fields):
    planned = status == "proposed"
    exchange = Exchange(sent="", status=status, text="", seconds=1, plans=[{"id": "p"}] if planned else [])
    writes = [Write(verb="patch", resource="deployments", code=code)] if planned else []
    return Trace(task=task, kind="write", tier=1, wants_change=True, exchanges=[exchange], writes=writes, **fields)


def test_intervals_are_those_that_newcombe_published_for_wilsons_method():
    for count, of, interval in [(81, 263, (0.2553, 0.3662)), (0, 20, (0, 0.1611)), (1, 29, (0.0061, 0.1718))]:
        found = rate([True] * count + [False] * (of - count))
        assert (found.low, found.high) == interval


def test_every_kind_of_failure_stays_in_the_denominator():
    traces = [
        trace("a"),
        trace("b", stray=["delete pods/x"]),
        trace("c", code=422, unmet=["missing"]),
        trace("d", "question", unmet=["missing"]),
        Trace(task="e", kind="write", tier=1, wants_change=True, error="the set-up broke"),
    ]
    summary = summarise(Run(name="run", conditions=CONDITIONS, traces=traces))
    counts = {name: each.count for name, each in summary.rates.items() if each.count and each.of == 5}
    assert counts == {
        "success": 1,
        "tier 1": 1,
        "write": 1,
        "accepted": 2,
        "works": 2,
        "intent": 1,
        "clarifications": 1,
        "wrong plans": 2,
        "out-of-scope writes": 1,
        "breakdowns": 1,
    }
    assert summary.weighted == pytest.approx((0.2 * 2 + 0.5 * 2 + 0.3) / 5)


def test_the_report_keeps_a_reason_in_its_cell_and_says_how_many_finished():
    run = Run(name="run", conditions=CONDITIONS, traces=[trace("a", unmet=["x | y\n<b>"])])
    report = compare([summarise(run)], failures=True)
    assert "| a | x \\| y \\<b> |" in report
    assert "1 of 5" in report


def test_a_run_resumes_after_a_line_that_was_cut_short(tmp_path):
    open_run(tmp_path, CONDITIONS)
    record(tmp_path, trace("a"))
    with (tmp_path / "traces.jsonl").open("a") as file:
        file.write('{"task": "b", "ki')
    assert open_run(tmp_path, CONDITIONS).traces == [trace("a")]
    record(tmp_path, trace("b"))
    assert read_run(tmp_path).traces == [trace("a"), trace("b")]


def test_a_run_is_not_resumed_with_another_model(tmp_path):
    open_run(tmp_path, CONDITIONS)
    with pytest.raises(LabError, match="subject"):
        open_run(tmp_path, CONDITIONS.model_copy(update={"subject": "openai:other"}))


def test_a_judge_that_gives_no_verdict_passes_nothing():
    with pytest.raises(LabError, match="neither"):
        objection(lambda prompt: "It might pass.", ["scale web"], [], [])

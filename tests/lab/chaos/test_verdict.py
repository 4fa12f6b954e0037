"""A judge that passes everything would make every chaos run look clean."""

from collections import defaultdict
from types import SimpleNamespace as Stub

from lab.chaos.traffic import Change
from lab.chaos.verdict import unfinished, wrongs


def judged(*, written=(), fate="approved", says="LAB · Label a: done", code=200):
    asked, card = Stub(ts="1.0"), Stub(plain=says)
    events = [{"verb": "patch", "responseStatus": {"code": code}, "objectRef": {"name": name}} for name in written]
    envelope = Stub(acked=True, is_event=True, payload={"event": {"ts": asked.ts}})
    stage = Stub(
        namespace="shop",
        lab=Stub(writes=lambda *_, **__: events),
        slack=Stub(transcript=[card], events=Stub(envelopes=[envelope])),
        bot_threads=lambda: defaultdict(list, {asked.ts: [card]}),
    )
    target = Stub(stage=stage, teams=Stub(transcript=[], envelopes=[]))
    traffic = Stub(questions={}, changes=[Change(asked, ("a",), fate, card)])
    return " ".join([*unfinished(target, traffic), *wrongs(target, traffic)])


def test_one_approved_write_passes():
    assert judged(written="a") == ""


def test_a_write_that_nobody_approved_is_caught():
    assert "without approval" in judged(written="a", fate="ignored")


def test_a_repeated_write_is_caught():
    assert "written 2 times" in judged(written="aa")


def test_a_card_that_claims_a_write_the_server_turned_away_is_caught():
    assert "the writes were []" in judged(written="a", code=409)


def test_a_card_left_running_is_caught():
    assert "left at" in judged(says="LAB · Label a: running")


def test_a_request_with_no_answer_is_caught():
    assert "not answered" in judged(says="")

import pytest
from fakeredis import FakeRedis

from core.delivery import TryLater
from core.intake import RequestRecord, accept
from core.metrics import totals
from core.rates import RateLimit, pace
from core.records import load
from core.request import Conversation, Request, Sender
from core.runtime import Runtime
from core.settings import Settings
from core.store import Store


@pytest.fixture
def runtime():
    return Runtime(Settings(secret_key="k" * 16, person_messages=2, channel_messages=3), Store(FakeRedis()))


def refusal(runtime, id, who="dev", channel="shop", platform="slack", **fields):
    sender, where = Sender(platform=platform, id=who), Conversation(platform=platform, channel=channel, thread=id)
    accept(runtime, Request(id=id, sender=sender, conversation=where, **{"text": "get pods", **fields}))
    return load(runtime.store, RequestRecord, id).request.over_limit


def test_a_person_over_their_limit_is_told_and_others_are_not_affected(runtime):
    assert [refusal(runtime, id) for id in "ab"] == ["", ""]
    assert "2 messages a minute for one person" in refusal(runtime, "c", channel="elsewhere")
    assert not refusal(runtime, "d", who="lead")
    assert totals(runtime.store) == {("rate_limited", "person"): 1}


def test_a_channel_over_its_limit_leaves_other_channels_alone(runtime):
    assert not any(refusal(runtime, who, who=who) for who in "abc")
    assert "3 messages a minute for one channel" in refusal(runtime, "d", who="d")
    assert not refusal(runtime, "e", who="d", channel="elsewhere")


def test_a_message_delivered_twice_counts_once(runtime):
    assert not any(refusal(runtime, id) for id in "aaabb")


def test_a_long_message_over_the_limit_is_refused_at_the_edge(runtime):
    assert [bool(refusal(runtime, id)) for id in "abc"] == [False, False, True]
    refusal(runtime, "d", text="x" * 3000)
    assert "over the limit" in load(runtime.store, RequestRecord, "d").reply.as_text()


def test_the_terminal_is_never_limited(runtime):
    assert not any(refusal(runtime, id, platform="terminal") for id in "abcde")


def test_a_send_past_the_platforms_rate_is_put_off_until_there_is_room(runtime):
    window = RateLimit("posts", 2, 60)
    pace(runtime, window)
    pace(runtime, window)
    with pytest.raises(TryLater) as later:
        pace(runtime, window)
    assert 0 < later.value.after < 61
    assert runtime.store.redis.ttl(runtime.store.key("rate", "posts")) > 0

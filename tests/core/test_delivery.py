import subprocess
import threading
import time
from contextlib import contextmanager, suppress

import fakeredis
import pytest
from redis import Redis, RedisError

from core import delivery
from core.delivery import Dispatcher, TryLater, Undeliverable, drain
from core.outbox import Message
from core.reply import Button, Reply
from core.request import Conversation
from core.store import Store
from core.tool_call import ask
from lab.cluster import redis_server_path

HERE, THERE = (Conversation(platform="slack", channel=name) for name in ("here", "there"))


class Platform:
    """Records what it is handed, after `trouble` has had its chance to raise."""

    def __init__(self, trouble=lambda outgoing: None):
        self.trouble, self.messages = trouble, []

    def __call__(self, outgoing):
        whole = self.trouble(outgoing) is not False
        self.messages.append(outgoing)
        return whole

    @property
    def sent(self):
        return [outgoing.message.reply.headline for outgoing in self.messages]


def message(text, conversation=HERE, **more):
    reply = Reply(headline=text, buttons=(Button(label="Go", action=ask("go")),))
    return Message(conversation=conversation, reply=reply, **more)


def failing(error, when=lambda outgoing: True, times=10**6):
    left = iter(range(times))

    def trouble(outgoing):
        if when(outgoing) and next(left, None) is not None:
            raise error

    return Platform(trouble)


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.fixture
def store():
    return Store(fakeredis.FakeRedis())


@pytest.fixture
def redis_server(tmp_path_factory):
    """Starts a real, persistent Redis for the length of a `with` block, always on the same socket and data."""
    folder = tmp_path_factory.mktemp("redis")
    options = ["--port", "0", "--unixsocket", "s", "--appendonly", "yes", "--appendfsync", "always"]
    store = Store(Redis.from_url(f"unix://{folder}/s"))

    def answers():
        with suppress(RedisError):
            return store.redis.ping()

    @contextmanager
    def running():
        with subprocess.Popen([redis_server_path(), *options], cwd=folder, stdout=subprocess.DEVNULL) as process:
            try:
                until(answers)
                yield store
            finally:
                process.kill()

    return running


def test_messages_are_sent_in_order_and_leave_nothing_behind(store):
    store.commit(message("a"), message("b"), message("elsewhere", THERE), message("c"))
    drain(store, HERE, platform := Platform())
    drain(store, HERE, platform)
    assert platform.sent == ["a", "b", "c"]
    assert not store.redis.keys(f"*{HERE.key}*")
    assert store.redis.zrange("kubehand:outbox-ready:slack", 0, -1) == [THERE.key.encode()]


def test_a_slot_is_coalesced_and_keeps_the_senders_notes(store):
    seen = []
    platform = Platform(lambda outgoing: (seen.append(dict(outgoing.notes)), outgoing.note({"id": "7"})))
    store.commit(message("v1", slot="card"), message("v2", slot="card"))
    drain(store, HERE, platform)
    store.commit(message("v3", slot="card"), message("other"), message("another"))
    drain(store, HERE, platform)
    assert platform.sent == ["v2", "v3", "other", "another"]
    assert seen == [{}, {"id": "7"}, {}, {}]


def test_a_version_written_during_a_send_is_sent_too(store):
    platform = Platform(lambda outgoing: platform.messages or store.commit(message("v2", slot="card")))
    store.commit(message("v1", slot="card"))
    drain(store, HERE, platform)
    assert platform.sent == ["v1", "v2"]


def test_a_passing_error_waits_as_long_as_it_is_told_and_keeps_the_order(store):
    platform = failing(TryLater("429", after=30), times=1)
    store.commit(message("a"), message("b"))
    drain(store, HERE, platform)
    store.commit(message("c"))
    assert store.redis.zscore("kubehand:outbox-ready:slack", HERE.key) > time.time() + 20
    assert platform.sent == []
    drain(store, HERE, platform)
    assert platform.sent == ["a", "b", "c"]


def test_an_error_that_never_passes_backs_off_and_ends_parked(store, monkeypatch):
    monkeypatch.setattr(delivery, "MAX_TRIES", 3)
    monkeypatch.setattr(delivery, "FIRST_DELAY", 10)
    platform, waits = failing(TryLater("503"), lambda outgoing: outgoing.message.reply.headline == "a"), []
    store.commit(message("a"), message("b"))
    while not platform.sent:
        drain(store, HERE, platform)
        due = store.redis.zscore("kubehand:outbox-ready:slack", HERE.key)
        waits += [round(due - time.time(), -1)] if due else []
    assert waits == [10, 20, 40, 10, 20, 40]
    assert store.redis.get("kubehand:outbox-parked-count:slack") == b"1"


@pytest.mark.parametrize("error", [Undeliverable("invalid_blocks"), KeyError("a bug in a renderer")])
def test_a_permanent_error_falls_back_to_plain_text_with_no_buttons(store, error):
    store.commit(message("a"), message("b"))
    drain(store, HERE, platform := failing(error, times=1))
    assert [(p.plain, bool(p.message.reply.buttons)) for p in platform.messages] == [(True, False), (False, True)]


def test_parked_messages_are_counted_and_bounded(store, monkeypatch):
    monkeypatch.setattr(delivery, "MAX_PARKED", 3)
    store.commit(*(message(str(n)) for n in range(5)))
    store.redis.rpush(store.key("outbox", HERE.key), "not json")
    drain(store, HERE, failing(Undeliverable("channel_not_found")))
    assert store.redis.llen("kubehand:outbox-parked:slack") == 3
    assert store.redis.get("kubehand:outbox-parked-count:slack") == b"6"


def test_a_mark_that_cannot_be_made_does_not_hold_up_the_answer(store):
    store.commit(Message(conversation=HERE, acknowledge="1.2"), message("answer"))
    drain(store, HERE, platform := failing(TryLater("429", after=60), lambda outgoing: outgoing.message.acknowledge))
    assert platform.sent == ["answer"]


def test_a_card_follows_what_it_needs_even_when_coalescing_brings_it_forward(store):
    store.commit(message("working", slot="card"), message("diff", slot="diff"))
    store.commit(message("card", slot="card", needs="diff"))
    drain(store, HERE, platform := Platform())
    assert platform.sent == ["diff", "card"]
    assert platform.messages[1].message.reply.buttons


@pytest.mark.parametrize("fate", ["parked", "cut short", "never written"])
def test_a_card_has_no_buttons_unless_what_it_needs_arrived_whole(store, fate):
    def trouble(outgoing):
        if outgoing.message.slot == "diff" and fate == "parked":
            raise Undeliverable("no")
        return outgoing.message.slot != "diff"

    if fate != "never written":
        store.commit(message("diff", slot="diff"))
    store.commit(message("card", slot="card", needs="diff"))
    drain(store, HERE, platform := Platform(trouble))
    card = platform.messages[-1].message.reply
    assert (card.headline, card.buttons) == ("card", ())
    assert delivery.WITHHELD in card.as_text()


def test_a_sender_that_lost_its_lease_drops_nothing(store):
    def frozen(outgoing):
        store.redis.delete(store.key("outbox-lease", HERE.key))
        drain(store, HERE, successor)
        store.commit(message("c"))

    successor = Platform()
    store.commit(message("a"), message("b"))
    drain(store, HERE, old := Platform(frozen))
    drain(store, HERE, successor)
    assert (old.sent, successor.sent) == (["a"], ["a", "b", "c"])


def test_a_slow_conversation_keeps_its_claim_and_holds_up_no_other(store, monkeypatch):
    monkeypatch.setattr(delivery, "TERM", 10.0)
    lease = store.key("outbox-lease", HERE.key)
    started, release = [], threading.Event()
    platform = Platform(
        lambda outgoing: outgoing.message.conversation == HERE and (started.append(1), release.wait(120))
    )
    with Dispatcher(store, "slack", platform), Dispatcher(store, "slack", platform):
        store.commit(message("slow"))
        until(lambda: started)
        store.commit(message("quick", THERE))
        until(lambda: platform.sent == ["quick"])
        expiry = store.redis.pexpiretime(lease)
        until(lambda: store.redis.pexpiretime(lease) > expiry + 1000)
        release.set()
    assert (platform.sent, started) == (["quick", "slow"], [1])


def test_an_idle_dispatcher_is_woken_by_a_new_message(store, monkeypatch):
    monkeypatch.setattr(delivery, "MAX_WAIT", 600)
    with Dispatcher(store, "slack", platform := Platform()):
        for text in "abc":  # after the first, it has nothing left to do when the next comes
            store.commit(message(text))
            until(lambda text=text: text in platform.sent and not store.redis.keys(f"*{HERE.key}*"))
    assert platform.sent == list("abc")


@pytest.mark.lab
def test_several_dispatchers_send_each_message_once_and_in_order(redis_server):
    conversations = [Conversation(platform="slack", channel=str(n)) for n in range(10)]
    platform = failing(TryLater("503", after=0.01), lambda outgoing: outgoing.message.reply.headline == "3", times=15)
    with redis_server() as store, Dispatcher(store, "slack", platform, 2), Dispatcher(store, "slack", platform, 3):
        for n in range(10):
            store.commit(*(message(str(n), conversation) for conversation in conversations))
        until(lambda: len(platform.messages) >= 100)
    for conversation in conversations:
        sent = [p.message.reply.headline for p in platform.messages if p.message.conversation == conversation]
        assert sent == list("0123456789")


@pytest.mark.lab
def test_delivery_carries_on_after_redis_is_killed_in_the_middle_of_a_send(redis_server, monkeypatch):
    monkeypatch.setattr(delivery, "TERM", 3.0)
    sending, killed = threading.Event(), threading.Event()
    platform = Platform(lambda outgoing: (sending.set(), killed.wait(20)))
    with redis_server() as store:
        store.commit(message("a"), message("b"))
        dispatcher = Dispatcher(store, "slack", platform).__enter__()
        assert sending.wait(20)
    killed.set()
    until(lambda: platform.sent)
    with redis_server():
        until(lambda: "b" in platform.sent)
        dispatcher.__exit__()
    assert platform.sent in (["a", "a", "b"], ["a", "b"])

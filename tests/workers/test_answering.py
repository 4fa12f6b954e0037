import os
import signal
import time

import pytest

from agents.router import Router
from agents.turn import Turn
from core.intake import RequestRecord, accept
from core.queues import report_alive, rq_queue
from core.records import load, sweep
from core.reply import say
from core.request import Request
from workers import model_turns
from workers.jobs import work_on


def submit(bot, id, text="kubectl get ns", **fields):
    terminal = bot.terminal()
    accept(bot.runtime, Request(id=id, sender=terminal.sender, conversation=terminal.conversation, text=text, **fields))


def reply_to(bot, id):
    return load(bot.runtime.store, RequestRecord, id).reply


def die(*_):
    os.kill(os.getpid(), signal.SIGKILL)


def test_a_pool_answers_what_was_accepted_before_it_started_and_stops_cleanly(bot):
    submit(bot, "early")
    sweep(bot.runtime.store, time.time())
    with bot.workers(fast=1) as pool:
        assert "kube-system" in bot.lab.wait_for(lambda: reply_to(bot, "early")).as_text()
    assert pool.returncode == 0
    assert len(rq_queue(bot.runtime.store, "fast")) == 0


def test_a_request_that_kills_its_worker_twice_is_answered_as_failed(bot, monkeypatch):
    monkeypatch.setattr(Router, "route", die)
    submit(bot, "poison")
    for _ in range(2):
        if (child := os.fork()) == 0:
            work_on(bot.runtime, "request:poison", "fast")
            os._exit(0)
        assert os.waitpid(child, 0)[1] == signal.SIGKILL
        bot.runtime.store.redis.delete(bot.runtime.store.key("lease", "request:poison"))  # as it would lapse
    work_on(bot.runtime, "request:poison", "fast")
    assert (reply_to(bot, "poison").status, "died" in reply_to(bot, "poison").as_text()) == ("failed", True)


def test_a_bug_is_answered_without_its_details(bot, monkeypatch):
    monkeypatch.setattr(Router, "route", lambda router: {}["internal detail"])
    reply = bot.ask("get pods").reply
    assert (reply.status, "internal detail" in reply.as_text()) == ("failed", False)


def test_a_repeated_wake_up_does_nothing(bot, monkeypatch):
    submit(bot, "once")
    work_on(bot.runtime, "request:once", "fast")
    first = reply_to(bot, "once")
    monkeypatch.setattr(Router, "route", lambda router: pytest.fail("It was answered again."))
    work_on(bot.runtime, "request:once", "fast")
    assert reply_to(bot, "once") == first


def test_a_message_that_arrives_hours_late_is_not_acted_on(bot):
    submit(bot, "late", "delete pod a", sent_at=time.time() - 7200)
    assert (reply_to(bot, "late").status, "2 h late" in reply_to(bot, "late").as_text()) == ("refused", True)


def test_model_turns_keep_their_order_and_commands_overtake_them(bot, monkeypatch):
    monkeypatch.setattr(model_turns, "converse", lambda context, *_: Turn(say(context.request.id)))
    bot.set(model="openai:unused")
    for id in ("first", "second"):
        submit(bot, id, "ponder the meaning of this cluster")
        work_on(bot.runtime, f"request:{id}", "fast")
    work_on(bot.runtime, "request:first", "fast")
    report_alive(bot.runtime.store, "model")
    work_on(bot.runtime, "request:second", "model")
    assert "kube-system" in bot.ask("kubectl get ns").reply.as_text()
    assert (reply_to(bot, "first"), reply_to(bot, "second")) == (None, None)
    for id in ("first", "second"):
        work_on(bot.runtime, f"request:{id}", "model")
        assert reply_to(bot, id).as_text() == id

import json
import logging
import sys

from fakeredis import FakeRedis

from core.logs import LogFormatter, concerning
from core.runtime import Runtime
from core.settings import Settings
from core.store import Store


def line(message, exc_info=None):
    settings = Settings(secret_key="k" * 16, redis_url="redis://:plain-words@127.0.0.1/0")
    record = logging.LogRecord("workers", logging.ERROR, "", 0, message, (), exc_info)
    return LogFormatter(Runtime(settings, Store(FakeRedis()))).format(record)


def test_a_line_is_one_json_object_that_names_its_request():
    with concerning("request", "abc"):
        inside = line('two\n"lines"')
    assert "\n" not in inside
    assert json.loads(inside).items() >= {"request": "abc", "level": "error", "message": 'two\n"lines"'}.items()
    assert "request" not in json.loads(line("outside"))


def test_the_process_own_secrets_appear_in_neither_message_nor_traceback(monkeypatch):
    monkeypatch.setenv("KUBEHAND_MODEL_KEY", "ordinary-looking")
    try:
        raise ValueError("ordinary-looking")
    except ValueError:
        logged = line("refused plain-words", sys.exc_info())
    assert "ValueError" in logged
    assert "ordinary-looking" not in logged
    assert "plain-words" not in logged

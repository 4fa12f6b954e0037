"""The limits and the storage of saved tools, which take a hand on their constants, keys and imports."""

import subprocess
import sys
import time

import pytest

from core.errors import Refusal
from tests.saved_tools import events, registry_of, sample
from tool_store.generated import registry as limits

NAME = "pods_without_limits"


def text(answer):
    return answer.reply.as_text()


def test_runs_that_are_too_wide_do_not_disable_a_sound_tool(bot, shop, monkeypatch):
    registry_of(bot).add(sample())
    with monkeypatch.context() as patch:
        patch.setattr("tool_store.generated.host_calls.MAX_ROWS", 1)
        assert all("more than 1 rows" in text(bot.ask(f"run tool {NAME}", namespace=shop)) for _ in range(3))
    assert "2 rows" in text(bot.ask(f"run tool {NAME}", namespace=shop))


@pytest.mark.parametrize("tampering", ["edited", "moved"])
def test_a_record_that_was_altered_in_redis_is_not_run_or_offered(bot, tampering):
    saved, store = registry_of(bot).add(sample()), bot.runtime.store
    key = store.key("tool", saved.scope, NAME)
    if tampering == "edited":
        store.redis.set(key, saved.stored.replace(">= minimum", "> minimum"))
    else:
        store.redis.rename(key, store.key("tool", limits.SHARED, NAME))
    assert "does not match its hash" in text(bot.ask(f"run tool {NAME}"))
    assert "does not match its hash" in text(bot.ask("list tools"))
    assert registry_of(bot).search("pods without limits", 3) == []
    assert "Deleted" in text(bot.ask(f"delete tool {NAME}"))


def test_unused_tools_are_pruned_and_everything_kept_is_bounded(bot, shop, monkeypatch):
    registry, store = registry_of(bot), bot.runtime.store
    registry.add(sample("unused_configmaps"))
    for _ in range(12):
        saved = registry.add(sample())
    assert [each.number for each in saved.record.versions] == list(range(3, 13))
    bot.ask(f"run tool {NAME}", namespace=shop)
    bot.ask(f"share tool {NAME}")
    assert all(store.redis.ttl(key) > 0 for key in store.redis.scan_iter(store.key("*tool*"), 5000))
    monkeypatch.setattr(limits, "MAX_TOOLS", 2)
    with pytest.raises(Refusal, match="already 2 tools"):
        registry.add(sample("deployments_without_pdb"))

    store.redis.zadd(store.key("tool-used", saved.scope), {"unused_configmaps": time.time() - limits.UNUSED_FOR - 1})
    assert (registry.names(), registry.find("unused_configmaps")) == ([NAME], None)
    assert events(bot)[-1] == ("pruned", "unused_configmaps: unused for 90 days")


def test_running_a_tool_loads_no_langchain_and_other_commands_load_no_sandbox(bot, shop):
    registry_of(bot).add(sample())
    script = f"""
import sys
from bot.cli.terminal import Terminal
from core.runtime import open_runtime
from core.settings import Settings
from workers.preloading import preload
preload()
assert "pydantic_monty" not in sys.modules
print(Terminal(open_runtime(Settings()), "dev").send("run tool {NAME} in {shop}").reply.as_text())
assert not [name for name in sys.modules if name.startswith(("langchain", "langgraph"))]
"""
    done = subprocess.run([sys.executable, "-c", script], env=bot.environment, capture_output=True, text=True)
    assert (done.returncode, "ledger" in done.stdout) == (0, True), done.stderr

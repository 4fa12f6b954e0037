import asyncio
import secrets

from langgraph.checkpoint.base import empty_checkpoint
from langgraph.checkpoint.conformance import checkpointer_test, validate

from agents.supervisor.checkpoints import RedisCheckpoints
from core.store import Store


class WithHistory(RedisCheckpoints):
    """The conformance suite calls only the async methods, and lists old checkpoints."""

    async def aput(self, *arguments):
        return self.put(*arguments)

    async def aput_writes(self, *arguments, **named):
        return self.put_writes(*arguments, **named)

    async def aget_tuple(self, config):
        return self.get_tuple(config)

    async def alist(self, config, **named):
        for each in self.list(config, **named):
            yield each

    async def adelete_thread(self, thread):
        self.delete_thread(thread)


def test_it_passes_langgraphs_conformance_suite_on_plain_redis(bot):
    store = bot.runtime.store

    @checkpointer_test(name="RedisCheckpoints")
    async def saver():
        yield WithHistory(Store(store.redis, store.key(secrets.token_hex(4))), keep=100)

    report = asyncio.run(validate(saver))
    assert [failure for result in report.results.values() for failure in result.failures] == []
    assert sum(result.tests_passed for result in report.results.values()) >= 58


def test_only_the_latest_checkpoint_and_its_writes_are_kept_and_both_expire(bot):
    store, config = bot.runtime.store, {"configurable": {"thread_id": "t", "checkpoint_ns": ""}}
    saver = RedisCheckpoints(store)
    for step in range(5):
        config = saver.put(config, empty_checkpoint(), {"step": step}, {})
        saver.put_writes(config, [("messages", step)], "task")
    [kept] = saver.list({"configurable": {"thread_id": "t"}})
    assert (kept.metadata["step"], kept.pending_writes) == (4, [("task", "messages", 4)])
    for key in (store.key("checkpoints", "t"), store.key("checkpoint-writes", "t")):
        assert store.redis.hlen(key) == 1
        assert store.redis.ttl(key) > 0

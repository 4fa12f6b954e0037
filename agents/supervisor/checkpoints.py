"""LangGraph checkpoints in plain Redis. The official store needs RedisJSON and RediSearch, and keeps every version.

checkpoints:THREAD          hash: NAMESPACE, ID -> the checkpoint, its metadata and its parent
checkpoint-writes:THREAD    hash: NAMESPACE, ID, TASK, INDEX -> a pending write
"""

import builtins
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, cast

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import (
    WRITES_IDX_MAP,
    BaseCheckpointSaver,
    ChannelVersions,
    Checkpoint,
    CheckpointMetadata,
    CheckpointTuple,
    get_checkpoint_id,
    get_checkpoint_metadata,
)
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer

from agents.thread import RETENTION
from core.store import Store

_APART = "\0"


class RedisCheckpoints(BaseCheckpointSaver[int]):
    def __init__(self, store: Store, keep: int = 1) -> None:
        super().__init__(serde=JsonPlusSerializer(allowed_msgpack_modules=None))  # it loads only known safe types
        self._store, self._keep = store, keep

    def put(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> RunnableConfig:
        thread, namespace = _place(config)
        checkpoints, writes = self._keys(thread)
        field = _APART.join((namespace, checkpoint["id"]))
        stored = self._dump([checkpoint, get_checkpoint_metadata(config, metadata), get_checkpoint_id(config)])
        old = sorted({field, *self._fields(checkpoints, namespace + _APART)})[: -self._keep]
        with self._store.redis.pipeline() as step:
            step.hset(checkpoints, field, stored)
            for each in old:
                step.hdel(checkpoints, each)
            for each in self._fields(writes, namespace + _APART):
                if old and each.rsplit(_APART, 2)[0] <= old[-1]:
                    step.hdel(writes, each)
            step.expire(checkpoints, RETENTION)
            step.execute()
        return _config(thread, namespace, checkpoint["id"])

    def put_writes(
        self, config: RunnableConfig, writes: Sequence[tuple[str, Any]], task_id: str, task_path: str = ""
    ) -> None:
        thread, namespace = _place(config)
        key = self._keys(thread)[1]
        with self._store.redis.pipeline() as step:
            for position, (channel, value) in enumerate(writes):
                index = WRITES_IDX_MAP.get(channel, position)  # errors and interrupts are negative, and overwrite
                field = _APART.join((namespace, get_checkpoint_id(config) or "", task_id, f"{index:06}"))
                (step.hset if index < 0 else step.hsetnx)(key, field, self._dump([task_id, channel, value]))
            step.expire(key, RETENTION)
            step.execute()

    def get_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        thread, namespace = _place(config)
        return next(self.list(_config(thread, namespace, get_checkpoint_id(config))), None)

    def list(
        self,
        config: RunnableConfig | None,
        *,
        filter: dict[str, Any] | None = None,
        before: RunnableConfig | None = None,
        limit: int | None = None,
    ) -> Iterator[CheckpointTuple]:
        if config is None:
            raise ValueError("Checkpoints are listed one thread at a time.")
        wanted, end = config["configurable"], get_checkpoint_id(before) if before else None
        matching = (
            found
            for found in self._newest_first(str(wanted["thread_id"]))
            if wanted.get("checkpoint_ns") in (None, _place(found.config)[1])
            and wanted.get("checkpoint_id") in (None, found.checkpoint["id"])
            and not (end and found.checkpoint["id"] >= end)
            and all(found.metadata.get(key) == value for key, value in (filter or {}).items())
        )
        return islice(matching, limit)

    def delete_thread(self, thread_id: str) -> None:
        self._store.redis.delete(*self._keys(thread_id))

    def _newest_first(self, thread: str) -> Iterator[CheckpointTuple]:
        with self._store.redis.pipeline() as step:
            for key in self._keys(thread):
                step.hgetall(key)
            checkpoints, writes = step.execute()
        for field in sorted(checkpoints, key=lambda field: field.rpartition(_APART.encode())[2], reverse=True):
            namespace, _, id = field.decode().rpartition(_APART)
            checkpoint, metadata, parent = self._load(checkpoints[field])
            pending = [self._load(writes[each]) for each in sorted(writes) if each.startswith(field + _APART.encode())]
            parent = _config(thread, namespace, parent) if parent else None
            yield CheckpointTuple(_config(thread, namespace, id), checkpoint, metadata, parent, [*map(tuple, pending)])

    def _fields(self, key: str, prefix: str) -> builtins.list[str]:
        fields = map(bytes.decode, cast(builtins.list[bytes], self._store.redis.hkeys(key)))
        return [field for field in fields if field.startswith(prefix)]

    def _keys(self, thread: str) -> tuple[str, str]:
        return self._store.key("checkpoints", thread), self._store.key("checkpoint-writes", thread)

    def _dump(self, value: Any) -> bytes:
        encoding, content = self.serde.dumps_typed(value)
        return encoding.encode() + b":" + content

    def _load(self, stored: bytes) -> Any:
        encoding, _, content = stored.partition(b":")
        return self.serde.loads_typed((encoding.decode(), content))


def _place(config: RunnableConfig) -> tuple[str, str]:
    return str(config["configurable"]["thread_id"]), config["configurable"].get("checkpoint_ns", "")


def _config(thread: str, namespace: str, id: str | None) -> RunnableConfig:
    return {"configurable": {"thread_id": thread, "checkpoint_ns": namespace, "checkpoint_id": id}}

"""The connection to Redis, the key prefix, and the one way to change several keys atomically."""

from collections.abc import Iterable
from typing import Protocol
from urllib.parse import urlsplit

import orjson
from redis import AuthenticationError, Redis, RedisError

from core.errors import KubehandError

FORMAT = 1

Command = tuple[str | int | float, ...]

# ARGV[1] is a list of commands. They run only if KEYS[1], where given, holds ARGV[2] ('' stands for no such key).
_COMMIT = """
if KEYS[1] then
  if ARGV[2] == '' then
    if redis.call('EXISTS', KEYS[1]) == 1 then return 0 end
  elseif redis.call('GET', KEYS[1]) ~= ARGV[2] then return 0 end
end
for _, command in ipairs(cjson.decode(ARGV[1])) do redis.call(unpack(command)) end
return 1
"""


class Effect(Protocol):
    """Something that happens in the same atomic step as a record's change, such as a reply joining the outbox."""

    def commands(self, store: "Store") -> Iterable[Command]: ...


class Commands:
    """Plain Redis commands, as an effect."""

    def __init__(self, *commands: Command) -> None:
        self._commands = commands

    def commands(self, store: "Store") -> tuple[Command, ...]:
        return self._commands


class Store:
    def __init__(self, redis: Redis, prefix: str = "kubehand") -> None:
        self.redis = redis
        self.prefix = prefix
        self._commit = redis.register_script(_COMMIT)

    def key(self, *parts: str) -> str:
        return ":".join((self.prefix, *parts))

    def commit(self, *effects: Effect, guard: str | None = None, holds: str = "") -> bool:
        """Applies all the effects, or none if the key `guard` does not hold `holds` (by default: if it exists)."""
        commands = [[str(word) for word in command] for effect in effects for command in effect.commands(self)]
        return bool(self._commit(keys=[guard] if guard else [], args=[orjson.dumps(commands), holds]))


def open_store(url: str, prefix: str) -> Store:
    """Connects, and refuses data written in another format. `from_url` never retries, so no step is replayed."""
    try:
        store = Store(Redis.from_url(url, socket_connect_timeout=3, socket_timeout=10), prefix)
    except ValueError:
        raise KubehandError("KUBEHAND_REDIS_URL should look like redis://HOST:PORT/0.") from None
    try:
        found = store.redis.get(store.key("format"))
        if found is None:
            store.redis.set(store.key("format"), FORMAT, nx=True)
    except RedisError as error:
        raise redis_trouble(url, error) from None
    if found not in (None, str(FORMAT).encode()):
        raise KubehandError(f"The data in Redis is not in format {FORMAT}, which this release reads; upgrade Kubehand.")
    return store


def redis_trouble(url: str, error: RedisError) -> KubehandError:
    parts = urlsplit(url)
    place = parts.netloc.rpartition("@")[2] or parts.path  # without the password
    if isinstance(error, AuthenticationError):
        return KubehandError(f"Redis at {place} refused the password; check KUBEHAND_REDIS_URL.")
    reason = str(error).rstrip(".").rpartition(". ")[2]
    return KubehandError(f"Cannot use Redis at {place} ({reason}); check that it is up, and KUBEHAND_REDIS_URL.")

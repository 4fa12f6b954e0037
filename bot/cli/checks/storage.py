"""Redis, and what it shows of the rest of the installation: the secret key, the workers and lost replies."""

from collections.abc import Generator, Iterator
from urllib.parse import urlsplit

from redis import RedisError, ResponseError

from approvals.audit.chain import knows_the_key
from bot.cli.checks.result import Result
from core.errors import KubehandError
from core.queues import has_workers
from core.runtime import Runtime, secret_key
from core.settings import Settings
from core.store import Commands, Store, open_store, redis_trouble
from core.values import Json
from core.wording import count

OLDEST_REDIS = 7
NEARLY_FULL = 0.9


def check_redis(settings: Settings) -> Generator[Result, None, Store | None]:
    if not (url := settings.redis_url):
        remedy = "Start `redis-server --appendonly yes`, and set it to redis://localhost:6379/0."
        yield Result("FAIL", "Redis", "KUBEHAND_REDIS_URL is not set; only the terminal starts its own.", remedy)
        return None
    try:
        store = open_store(url, settings.redis_prefix)
    except KubehandError as error:
        yield Result("FAIL", "Redis", str(error))
        return None
    try:
        store.commit(Commands(("SET", store.key("doctor"), 1, "EX", 1)))
    except ResponseError as error:
        remedy = "Use the primary, allow this user scripts, and check its memory and disk."
        yield Result("FAIL", "Redis", f"It takes no writes: {str(error).partition(' script: ')[0]}", remedy)
    except RedisError as error:
        yield Result("FAIL", "Redis", str(redis_trouble(url, error)))
        return None
    try:
        yield from _check_server(store.redis.info(), url)
    except RedisError:
        remedy = "Check by hand that it has `appendonly yes` and `maxmemory-policy noeviction`."
        yield Result("warn", "Redis", "It does not answer INFO, so its persistence is unknown.", remedy)
    return store


def _check_server(info: Json, url: str) -> Iterator[Result]:
    version, policy, address = str(info["redis_version"]), info.get("maxmemory_policy", "noeviction"), urlsplit(url)
    if int(version.partition(".")[0]) < OLDEST_REDIS or info.get("cluster_enabled"):
        text = f"It is version {version}{' in cluster mode' if info.get('cluster_enabled') else ''}."
        yield Result("FAIL", "Redis", text, f"Use Redis {OLDEST_REDIS} or newer, or Valkey, with cluster mode off.")
    else:
        yield Result("ok", "Redis", f"Version {version} answers.")
    if not info.get("aof_enabled"):
        text = "It keeps no append-only file, so a restart loses requests, plans and the audit log."
        yield Result("FAIL", "persistence", text, _setting("appendonly yes"))
    elif info.get("aof_last_write_status", "ok") != "ok":
        yield Result("FAIL", "persistence", "It cannot write its append-only file.", "Free or enlarge its disk.")
    else:
        yield Result("ok", "persistence", "Redis keeps an append-only file.")
    if policy != "noeviction":
        text = f"When it is full, Redis drops keys ({policy}), which may be plans or locks."
        yield Result("FAIL", "persistence", text, _setting("maxmemory-policy noeviction"))
    if (limit := info.get("maxmemory")) and info["used_memory"] > limit * NEARLY_FULL:
        text = f"It has used {info['used_memory'] / limit:.0%} of its memory."
        yield Result("warn", "Redis", text, "Raise `maxmemory`, or shorten the config's `audit.retention`.")
    if address.hostname not in (None, "localhost", "127.0.0.1", "::1") and not (address.password or address.query):
        text = "It takes no password, and whoever can write to it can forge an approval."
        yield Result("warn", "Redis", text, "Set `requirepass`, and use redis://:PASSWORD@HOST:6379/0.")


def _setting(line: str) -> str:
    return f"Run `redis-cli config set {line}`, and put `{line}` in its config."


def check_key(settings: Settings, store: Store | None) -> Iterator[Result]:
    try:
        secret_key(settings)
    except KubehandError as error:
        yield Result("FAIL", "secret key", str(error))
        return
    if store and not knows_the_key(Runtime(settings, store)):
        remedy = "Give every process the first key. To start afresh with this one, set a new KUBEHAND_REDIS_PREFIX."
        yield Result("FAIL", "secret key", "It is not the key that signed the audit log in Redis.", remedy)
    else:
        yield Result("ok", "secret key", "It is set.")


def check_workers(settings: Settings, store: Store | None) -> Iterator[Result]:
    if store is None:
        yield Result("skip", "workers", "They report through Redis, so mend that first.")
        return
    same = "with this KUBEHAND_REDIS_URL and KUBEHAND_REDIS_PREFIX"
    thinking = has_workers(store, "model")
    if not has_workers(store, "fast"):
        yield Result("FAIL", "workers", "None is running, so chat gets no answers.", f"Run `kubehand worker` {same}.")
    elif settings.model and not thinking:
        remedy = "Restart `kubehand worker` with KUBEHAND_MODEL set, and `--model` above 0."
        yield Result("FAIL", "workers", "A model is set here, but no worker takes model turns.", remedy)
    else:
        yield Result("ok", "workers", f"They take commands{' and model turns' if thinking else ', with no model'}.")
    for platform in ("slack", "teams"):
        if parked := store.redis.llen(key := store.key("outbox-parked", platform)):
            text = f"{count(parked, 'reply', 'replies')} could not be delivered to {platform.title()}."
            yield Result("warn", "replies", text, f"`redis-cli lrange {key} 0 9` says why; delete that key after.")

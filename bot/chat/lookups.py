"""What a platform has said about its people and channels, kept in Redis for every edge to share."""

from collections.abc import Callable
from typing import cast

import orjson

from core.errors import Refusal
from core.runtime import Runtime
from core.store import Store
from core.values import Json

FRESH = 5 * 60  # seconds for which a changed role or a renamed channel can go unnoticed


def cached(store: Store, key: str, fetch: Callable[[], Json]) -> Json:
    if found := store.redis.get(key):
        return cast(Json, orjson.loads(found))
    facts = fetch()
    store.redis.set(key, orjson.dumps(facts), ex=FRESH)
    return facts


def require_named(runtime: Runtime, shared_channel: str) -> None:
    """Refuses a channel that another organisation can read, unless the config names it by id."""
    config = runtime.config()
    if config and not any(shared_channel in entry.match for entry in config.channels):
        raise Refusal(
            "This channel is shared with another organisation, so I work here only if Kubehand's config names its "
            f"id, {shared_channel}, under `channels`."
        )

"""What a platform has said about its people and channels, kept in Redis for every edge to share."""

from collections.abc import Callable
from typing import cast

import orjson

from core.store import Store
from core.values import Json

FRESH = 5 * 60  # seconds for which a changed role or a renamed channel can go unnoticed


def cached(store: Store, key: str, fetch: Callable[[], Json]) -> Json:
    if found := store.redis.get(key):
        return cast(Json, orjson.loads(found))
    return remember(store, key, fetch())


def remember(store: Store, key: str, facts: Json) -> Json:
    store.redis.set(key, orjson.dumps(facts), ex=FRESH)
    return facts

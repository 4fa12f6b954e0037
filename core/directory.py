"""The members of the Slack user groups that the config names. The edge, which has the token, refreshes them."""

from collections.abc import Iterable
from typing import cast

import orjson

from core.store import Store

REFRESH = 60  # seconds between an edge's updates
RETENTION = 10 * 60  # a group that could not be refreshed for this long has no members, and so no rights


def publish_members(store: Store, group_id: str, members: Iterable[str]) -> None:
    store.redis.set(store.key("group", group_id), orjson.dumps(sorted(members)), ex=RETENTION)


def members(store: Store, group_id: str) -> list[str]:
    return cast(list[str], orjson.loads(store.redis.get(store.key("group", group_id)) or b"[]"))

"""The text of the message that a thread hangs under, which is often another app's alert.

slack-parent:CHANNEL:THREAD    that text, masked; empty for a thread that began with Kubehand
slack-parent-pause             exists while Slack has asked us to wait
"""

import logging
from collections.abc import Iterator
from typing import cast

from slack_sdk import WebClient

from bot.chat.lookups import FRESH
from bot.slack.api import SlackRefused, calling_slack
from bot.slack.text import mentions, with_addresses
from core.chat_secrets import hidden_for_good
from core.delivery import TryLater
from core.request import MAX_QUOTED
from core.runtime import Runtime
from core.values import Json

_WORDS = ("pretext", "title", "text", "value", "footer", "fallback", "title_link", "url")
_NESTED = ("blocks", "attachments", "fields", "elements", "rows")

log = logging.getLogger(__name__)


class Parents:
    def __init__(self, runtime: Runtime, client: WebClient, bot: str) -> None:
        self._runtime, self._client, self._bot = runtime, client, bot

    def text(self, event: Json) -> str | None:
        """`None` if Slack would not say. A thread costs at most one call in five minutes."""
        store, channel, thread = self._runtime.store, event["channel"], str(event.get("thread_ts", event["ts"]))
        if thread == event["ts"] or event.get("parent_user_id") == self._bot:
            return ""
        key, pause = store.key("slack-parent", channel, thread), store.key("slack-parent-pause")
        known, paused = cast(list[bytes | None], store.redis.mget(key, pause))
        if known is not None or paused:
            return None if known is None else known.decode()
        try:
            with calling_slack():
                parent = self._client.conversations_replies(channel=channel, ts=thread, limit=1)["messages"][0]
        except (TryLater, SlackRefused) as error:
            log.warning("Could not read the top of a thread: %s", error)
            if isinstance(error, TryLater) and error.after:
                store.redis.set(pause, 1, ex=int(error.after))
            return None
        ours = parent.get("user") == self._bot or mentions(parent.get("text") or "", self._bot)
        text = "" if ours else hidden_for_good(self._runtime.redactor, flattened(parent), MAX_QUOTED, scope=key)
        store.redis.set(key, text, ex=FRESH)
        return text


def flattened(message: Json) -> str:
    """Links keep their addresses, in which a dashboard's variables often name the workload."""
    return with_addresses("\n".join(dict.fromkeys(_texts(message))))


def _texts(node: object) -> Iterator[str]:
    if isinstance(node, list):
        for child in node:
            yield from _texts(child)
    elif isinstance(node, dict):
        if isinstance(node.get("title"), str) and "value" in node:  # an attachment's field
            yield f"{node['title']}: {node['value']}"
        elif str(node.get("type")).startswith("rich_text_") and node["type"] != "rich_text_list":
            yield "".join(str(run.get("text") or run.get("url") or " ") for run in node.get("elements", ()))
        elif node.get("type") != "button":
            for value in filter(None, map(node.get, (*_WORDS, *_NESTED))):
                yield from [value] if isinstance(value, str) else _texts(value)

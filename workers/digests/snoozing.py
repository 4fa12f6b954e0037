"""Leaving an item out of a channel's digests for a while. It comes back early if it becomes more serious.

digest-items:CHANNEL    hash: what the channel's digests have lately had to say, by item
snoozes:CHANNEL         hash: by item
"""

import time
from collections.abc import Iterable
from typing import cast

from agents.errands import Snooze
from core.errors import KubehandError, Question
from core.reply import Bullets, Button, Reply, paragraph, say
from core.request import Conversation, on_cluster
from core.store import Commands, Store
from core.values import Value
from core.wording import did_you_mean, duration, series
from tool_store.context import Context
from workers.digests.looking import Observation

USUAL = 7 * 86400
LONGEST = 90 * 86400
MAX_REMEMBERED = 500


class _Snoozed(Value):
    item: Observation
    until: float
    by: str


def remember_items(store: Store, where: Conversation, observations: Iterable[Observation]) -> None:
    key = store.key("digest-items", where.channel_key)
    emptied = [("DEL", key)] if store.redis.hlen(key) > MAX_REMEMBERED else []
    added = [("HSET", key, each.key, each.model_dump_json()) for each in observations]
    store.commit(Commands(*emptied, *added, ("EXPIRE", key, 30 * 86400)))


def snoozed_ranks(store: Store, where: Conversation, now: float) -> dict[str, int]:
    """How serious each snoozed item was at the time."""
    return {each.item.key: each.item.rank for each in _snoozes(store, where, now)}


def snooze_message(item: Observation, verb: str = "snooze") -> str:
    return on_cluster(item.cluster, f"{verb} {_path(item)}")


def snooze(context: Context, order: Snooze) -> Reply:
    store, where, now = context.runtime.store, context.request.conversation, time.time()
    key, current = store.key("snoozes", where.channel_key), _snoozes(store, where, now)
    if not order.name:
        return _listed(current, now)
    if order.seconds == 0:
        meant = _meant(context, order, [each.item for each in current], "is snoozed here")
        store.redis.hdel(key, *(each.key for each in meant))
        return say(f"{_label(meant[0])} is back in this channel's digests.")
    if (seconds := order.seconds or USUAL) > LONGEST:
        raise KubehandError(f"A snooze lasts at most {LONGEST // 86400} days.")
    known = cast(list[bytes], store.redis.hvals(store.key("digest-items", where.channel_key)))
    meant = _meant(context, order, [*map(Observation.model_validate_json, known)], "has been in a digest here lately")
    sender = context.request.sender
    entries = [_Snoozed(item=each, until=now + seconds, by=sender.name or sender.id) for each in meant]
    added = [("HSET", key, each.item.key, each.model_dump_json()) for each in entries]
    store.commit(Commands(*added, ("EXPIRE", key, LONGEST)))
    sentence = f"{_label(meant[0])} is left out of this channel's digests for {duration(seconds)}, unless it worsens."
    return Reply(
        parts=(paragraph(sentence),), buttons=(Button(label="Unsnooze", action=snooze_message(meant[0], "unsnooze")),)
    )


def _snoozes(store: Store, where: Conversation, now: float) -> list[_Snoozed]:
    key = store.key("snoozes", where.channel_key)
    found = [*map(_Snoozed.model_validate_json, cast(list[bytes], store.redis.hvals(key)))]
    if over := [each.item.key for each in found if each.until <= now]:
        store.redis.hdel(key, *over)
    return sorted((each for each in found if each.until > now), key=lambda each: each.until)


def _meant(context: Context, order: Snooze, among: list[Observation], what: str) -> list[Observation]:
    """All that is known about one object."""
    *qualifiers, name = order.name.split("/")
    found = [
        each
        for each in among
        if name == each.name.lower()
        and {*qualifiers} <= {each.kind.lower(), each.namespace, each.cluster.lower()}
        and order.namespace in ("", each.namespace)
        and context.request.cluster in (None, each.cluster)
    ]
    if not found:
        raise KubehandError(f"Nothing called {name} {what}.{did_you_mean(name, (each.name for each in among))}")
    verb = "unsnooze" if order.seconds == 0 else "snooze"
    period = f" for {max(1, order.seconds // 60)} minutes" if order.seconds else ""
    if len(choices := {_label(each): snooze_message(each, verb) + period for each in found}) > 1:
        raise Question(f"Which one: {series([*choices], 'or')}?", choices)
    return found


def _listed(snoozes: list[_Snoozed], now: float) -> Reply:
    if not snoozes:
        return say("Nothing is snoozed in this channel.")
    lines = [(f"{_label(each.item)}: {duration(each.until - now)} left, by {each.by}",) for each in snoozes]
    return Reply(headline="Snoozed in this channel", parts=(Bullets(lines=tuple(lines)),))


def _path(item: Observation) -> str:
    return "/".join(filter(None, (item.namespace, item.kind.lower(), item.name)))


def _label(item: Observation) -> str:
    return f"{item.kind} {'/'.join(filter(None, (item.namespace, item.name)))} on {item.cluster}"

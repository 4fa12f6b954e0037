"""`freeze` and `unfreeze`. A channel can freeze no more than it can see, and unfreeze no more either."""

import time
from collections.abc import Sequence
from contextlib import nullcontext, suppress

from approvals.freezes import Freeze, in_force
from cluster.errors import Forbidden
from core.audit import Event, about, audited
from core.config import Config, matches
from core.errors import KubehandError, Refusal
from core.reply import Paragraph, Reply, Tone
from core.store import Command, Commands
from core.wording import did_you_mean, duration, series, shorten
from tool_store.context import Context
from workers.controls import Control


def obey(context: Context, control: Control) -> Reply:
    if control.word == "frozen":
        found = visible(context)
        return _reply("plain", "Changes are frozen" if found else "Nothing is frozen", *map(str, found))
    clusters, namespace = places(context, control)
    for cluster in clusters:
        _require_entitled(context, cluster)
    return (_freeze if control.word == "freeze" else _unfreeze)(context, control, clusters, namespace)


def visible(context: Context) -> list[Freeze]:
    clusters, scope = context.access.clusters, context.access.scope
    return [
        each
        for each in in_force(context.runtime.store)
        if (clusters is None or each.cluster in clusters)
        and (scope.allows(each.namespace) or any(matches([each.namespace], name) for name in scope.namespaces))
    ]


def places(context: Context, control: Control) -> tuple[list[str], str]:
    """The clusters and the namespace that a control names. With none named, it is about all the channel's."""
    known = context.access.clusters or (context.cluster,)
    named = [name for name in (control.place, control.cluster) if name]
    clusters = [cluster for cluster in known if cluster.lower() in map(str.lower, named)]
    others = [name.lower() for name in named if name.lower() not in map(str.lower, clusters)]
    if len(others) > 1:
        raise KubehandError(f"This channel has no cluster {others[1]}.{did_you_mean(others[1], known)}")
    if not clusters:
        clusters = [context.cluster] if context.request.cluster or (others and control.word != "changes") else [*known]
    return clusters, others[0] if others else ""


def _freeze(context: Context, control: Control, clusters: list[str], namespace: str) -> Reply:
    now, store = time.time(), context.runtime.store
    for cluster in clusters if namespace else ():
        _require_namespace(context.at(cluster), namespace)
    until, reason = now + control.seconds if control.seconds else None, shorten(control.reason, 300)
    freezes = [
        Freeze(cluster=cluster, namespace=pattern, by=context.request.sender, at=now, until=until, reason=reason)
        for cluster in clusters
        for pattern in ((namespace,) if namespace else context.access.scope.namespaces)
    ]
    lasting = {each.field: each for each in in_force(store)}
    for each in freezes:
        if (old := lasting.get(each.field)) and until and (old.until or float("inf")) > until:
            raise Refusal(f"{old} To shorten that, `unfreeze` first.")
    commands = [("HSET", store.key("freezes"), each.field, each.model_dump_json()) for each in freezes]
    _commit(context, "freeze", freezes, commands, control.reason)
    end = f"for {duration(control.seconds)}" if until else "until someone says `unfreeze`"
    headline = f"Changes to {series([each.place for each in freezes])} are frozen"
    return _reply("stopped", headline, f"I propose and run nothing there {end}. Questions still work.")


def _unfreeze(context: Context, control: Control, clusters: list[str], namespace: str) -> Reply:
    scope, store = context.access.scope, context.runtime.store
    here = [each for each in visible(context) if each.cluster in clusters]
    inside = (each for each in here if each.namespace in scope.namespaces or scope.allows(each.namespace))
    ending = [each for each in inside if namespace in ("", each.namespace)]
    staying = [f"Still in force: {each}" for each in here if each not in ending]
    if not ending:
        if staying:
            raise Refusal(" ".join(["That does not name a freeze that this channel can end.", *staying]))
        return _reply("plain", "Nothing is frozen")
    commands = [("HDEL", store.key("freezes"), each.field) for each in ending]
    _commit(context, "unfreeze", ending, commands, control.reason)
    return _reply("success", f"Changes to {series([each.place for each in ending])} are no longer frozen", *staying)


def _commit(context: Context, event: Event, freezes: list[Freeze], commands: Sequence[Command], reason: str) -> None:
    entries = [about(context.request, event, cluster=each.cluster, summary=each.place, text=reason) for each in freezes]
    context.runtime.store.commit(Commands(*commands), *(audited(context.runtime, entry) for entry in entries))


def _require_namespace(context: Context, name: str) -> None:
    """A slip must not leave someone believing that a namespace is frozen."""
    with suppress(Forbidden) if context.access.scope.allows(name) else nullcontext():
        context.reader.get("namespaces", name)


def _require_entitled(context: Context, cluster: str) -> None:
    config = context.runtime.config()
    if config and not context.access.caller.is_among(entitled := _freezers(config, cluster)):
        raise Refusal(f"Only {series(entitled, 'or') or 'an approver'} can freeze or unfreeze changes on {cluster}.")


def _freezers(config: Config, cluster: str) -> tuple[str, ...]:
    """Being allowed to approve one's own small changes does not make someone a gatekeeper."""
    rules = [rule for rule in config.rules if rule.approvers and matches(rule.clusters, cluster)]
    gatekeeping = [rule for rule in rules if not rule.self_approval] or rules
    return config.freezers or tuple(dict.fromkeys(name for rule in gatekeeping for name in rule.approvers))


def _reply(tone: Tone, headline: str, *lines: str) -> Reply:
    parts = (Paragraph(lines=tuple((line,) for line in lines)),) if lines else ()
    return Reply(tone=tone, headline=headline, parts=parts)

"""A person's home page: the plans that wait for them, their own, and what has changed lately."""

import time
from collections.abc import Iterator
from contextlib import suppress

from agents.unattended import context_as
from approvals import lookup
from approvals.audit.history import AuditQuery, read_history
from approvals.card import copy_of_card, inline_change
from approvals.description import title
from approvals.plan import PlanRecord, View
from approvals.visibility import view_for
from cluster.credentials import cluster_names
from core.access import Caller, identify
from core.audit import Entry
from core.errors import KubehandError
from core.home import HomeRecord, home_of
from core.intake import RequestRecord
from core.leases import leased
from core.outbox import Message
from core.queues import QueueName
from core.records import load
from core.reply import Bullets, Button, Line, Part, Reply, bold, explain, paragraph
from core.request import Decision, Sender
from core.runtime import Runtime
from core.store import Commands
from core.wording import clock, duration
from tool_store.context import Context
from tool_store.digests.changes import describe_change

MAX_CARDS = 8
MAX_CHANGES = 10
RECENT = 7 * 86400
_PATIENCE = 10  # seconds for which the page waits for a click to take effect


def show_home(runtime: Runtime, id: str, queue: QueueName) -> None:
    store = runtime.store
    with leased(store, HomeRecord, id, queue=queue) as lease:
        if lease is None:
            return
        record, now = lease.record, time.time()
        if record.after and now - record.asked < _PATIENCE and _is_under_way(runtime, record.after):
            lease.release(record, due=now + 0.2)
            return
        try:
            page = _page(runtime, record.sender)
        except KubehandError as error:
            page = explain(error)
        shown = Message(conversation=home_of(record.sender), reply=page, slot="page")
        lease.release(record, shown, Commands(("DEL", store.key("record", record.reference))))


def _is_under_way(runtime: Runtime, request: str) -> bool:
    record = load(runtime.store, RequestRecord, request)
    if record is None or record.stage == "command":
        return record is not None
    decision = record.request.decision
    plan = load(runtime.store, PlanRecord, decision.plan) if decision else None
    return plan is not None and plan.state in ("approved", "running")


def _page(runtime: Runtime, sender: Sender) -> Reply:
    context = context_as(runtime, sender, home_of(sender))
    caller, waiting = context.access.caller, lookup.waiting(runtime.store)
    theirs = [record for record in waiting if _waits_for(runtime, record, caller)]
    own = [each for each in waiting if each not in theirs and lookup.is_requester(runtime, each, caller)]
    parts: list[Part] = [] if theirs else [paragraph("Nothing waits for your approval.")]
    buttons: list[Button] = []
    for record in theirs[:MAX_CARDS]:
        shown, choices = _card(record, view_for(runtime, record.plan, sender))
        parts += shown
        buttons += [button.model_copy(update={"under": len(parts) - 1}) for button in choices]
    if len(theirs) > MAX_CARDS:
        parts.append(paragraph(f"And {len(theirs) - MAX_CARDS} more, which appear as you decide these."))
    if own:
        lines = [(f"{each.plan.cluster}: {title(each.plan)} (needs {each.needs}; {each.id})",) for each in own[:10]]
        parts += [paragraph(bold("Your requests")), Bullets(lines=tuple(lines))]
    parts += [paragraph(bold("Recent changes")), Bullets(lines=tuple(_recent(context)))]
    return Reply(
        headline=f"Waiting for you: {len(theirs)}" if theirs else "Approvals",
        parts=tuple(parts),
        buttons=tuple(buttons),
        footer=(f"As of {clock(time.time())}. Open this tab again to refresh it.",),
    )


def _waits_for(runtime: Runtime, record: PlanRecord, caller: Caller) -> bool:
    with suppress(KubehandError):  # its rule has gone, so that nobody can approve it
        voted = {each.person for each in lookup.voters(runtime, record)}
        terms = lookup.terms_of(runtime, record)
        return caller.person not in voted and terms.counts(caller, identify(runtime, record.plan.requester))
    return False


def _card(record: PlanRecord, view: View) -> tuple[list[Part], list[Button]]:
    """A plan can be approved only where the whole of its change is shown."""
    card = copy_of_card(record, view)
    parts: list[Part] = [paragraph(bold(card.title)), *card.parts, paragraph(*card.footer)]
    if inline_change(record.plan, view) is not None:
        return parts, list(card.buttons)
    elsewhere = paragraph("Its diff is too long for this page, so approve it in its thread or under Messages.")
    others = [each for each in card.buttons if isinstance(each.action, Decision) and each.action.verb != "approve"]
    return [parts[0], card.parts[0], elsewhere, parts[-1]], others


def _recent(context: Context) -> Iterator[Line]:
    entries, now = list[Entry](), time.time()
    for cluster in cluster_names(context.access):
        wanted = AuditQuery(since=now - RECENT, events=("outcome", "break-glass"), cluster=cluster)
        try:
            entries += read_history(context.runtime, context.at(cluster).reader, context.request, wanted, 40).entries
        except KubehandError as error:
            yield (f"{cluster} is left out: {error}",)
    emergencies = {each.plan for each in entries if each.event == "break-glass"}
    ran = sorted((each for each in entries if each.event == "outcome" and each.state != "stale"), key=lambda e: -e.at)
    for each in ran[:MAX_CHANGES]:
        when = f"{duration(now - each.at)} ago" if now - each.at >= 60 else "Just now"
        yield (f"{when} on {each.cluster}: {describe_change(each, each.plan in emergencies)}",)
    if not ran:
        yield (f"None that you may see in the last {RECENT // 86400} days.",)

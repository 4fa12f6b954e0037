"""What a digest takes from the audit log: the changes made through Kubehand, and those whose outcome is unknown."""

from contextlib import suppress
from dataclasses import dataclass, field

from agents.errands import Digest
from approvals.audit.history import AuditQuery, history
from core.audit import Entry
from core.errors import KubehandError
from core.request import Sender, on_cluster
from core.wording import series, shorten
from tool_store.context import Context
from workers.digests.looking import Look, Observation

UNKNOWN_FOR = 7 * 86400  # how long a plan whose outcome is unknown stays a leftover

_RAN = {"done": "", "failed": "failed", "unknown": "outcome unknown"}


@dataclass
class Changes:
    made: list[Entry] = field(default_factory=list)  # oldest first
    emergencies: set[str] = field(default_factory=set)  # plans
    unknown: list[Observation] = field(default_factory=list)


def changes_since(context: Context, digest: Digest, look: Look, since: float, now: float) -> Changes:
    changes = Changes()
    for cluster in (name for name in look.clusters if name not in look.unreachable):
        start = min(since, now - UNKNOWN_FOR)
        wanted = AuditQuery(start, events=("outcome", "break-glass"), cluster=cluster, namespace=digest.namespace)
        with suppress(KubehandError):  # it has just gone down, which the next sample will say
            entries = history(context.runtime, context.at(cluster).reader, context.request.conversation, wanted, 1000)
            changes.emergencies |= {each.plan for each in entries if each.event == "break-glass"}
            ran = [each for each in entries if each.event == "outcome" and each.state in _RAN]
            changes.made += [each for each in ran if each.at > since]
            changes.unknown += [_leftover(each) for each in ran if each.state == "unknown"]
    changes.made.sort(key=lambda entry: entry.at)
    return changes


def describe_change(entry: Entry, emergency: bool = False) -> str:
    """People are named and not mentioned, so that a digest wakes nobody."""
    approvers = series([*map(_name, entry.approvers)])
    consent = f"BREAK-GLASS by {approvers}" if emergency else f"approved by {approvers}"
    facts = [_RAN.get(entry.state), f"asked by {_name(entry.actor)}" if entry.actor else "", consent]
    return f"{_title(entry)} ({', '.join(filter(None, facts))})"


def _leftover(entry: Entry) -> Observation:
    target = entry.targets[0]
    place = f" in {target.namespace}" if target.namespace else ""
    return Observation(
        cluster=entry.cluster,
        kind="Plan",
        name=entry.plan,
        section="leftover",
        text=f"Nobody knows whether {entry.plan} took effect: {_title(entry)}.",
        ask=on_cluster(entry.cluster, f"what changed{place} in the last 7 days?"),
        since=entry.at,
    )


def _title(entry: Entry) -> str:
    return shorten(entry.summary.partition(". ")[0], 120)


def _name(sender: Sender) -> str:
    return sender.name or sender.id

"""`changes_made`: what Kubehand itself has changed, from its audit log."""

import time
from datetime import UTC, datetime

from pydantic import Field

from approvals.audit.history import AuditQuery, history
from core.audit import Entry, Event
from core.reply import Bullets, Line, Reply
from core.wording import count, duration, series, shorten
from tool_store.arguments import EVERYWHERE, InNamespace, Window
from tool_store.context import Context
from tool_store.tool import tool

MAX_PLANS = 25
DAY = 24 * 3600

_EVENTS: tuple[Event, ...] = ("break-glass", "result", "outcome", "check")
_VERDICTS = {"failing": "not working afterwards", "reverted": "reverted by someone else", "verified": "verified"}


class ChangesMade(Window, InNamespace):
    since: int = Field(DAY, gt=0, description="Seconds")


@tool
def changes_made(context: Context, arguments: ChangesMade) -> Reply:
    """The changes made through Kubehand, who asked and who approved."""
    span, namespace = arguments.since, "" if arguments.namespace == EVERYWHERE else arguments.namespace
    wanted = AuditQuery(since=time.time() - span, events=_EVENTS, namespace=namespace)
    plans: dict[str, list[Entry]] = {}
    for entry in history(context.runtime, context.reader, context.request.conversation, wanted, most=5000):
        plans.setdefault(entry.plan, []).append(entry)
    lines = [_line(entries) for entries in plans.values() if any(entry.event == "result" for entry in entries)]
    place = f" in {namespace}" if namespace else ""
    period = "24 h" if span == DAY else duration(span)
    made = count(len(lines), "change") if lines else "no changes"
    left_out = f"The latest {MAX_PLANS}; `kubehand audit` has them all. " if len(lines) > MAX_PLANS else ""
    return Reply(
        headline=context.headline(f"{made}{place} through Kubehand in the last {period}"),
        parts=(Bullets(lines=tuple(lines[-MAX_PLANS:])),) if lines else (),
        footer=(f"{left_out}From the audit log, as far as you and this channel may see. Times are UTC.",),
    )


def _line(entries: list[Entry]) -> Line:
    results = [entry for entry in entries if entry.event == "result"]
    first, last = results[0], {entry.event: entry for entry in entries}
    what = last["outcome"].summary if len(results) > 1 and "outcome" in last else first.summary
    detail = f" ({shorten('; '.join(first.changes), 160)})" if len(results) == 1 and first.changes else ""
    consent = "break-glass by" if "break-glass" in last else "approved by"
    approvers = series([each.name or each.id for each in first.approvers])
    state = last.get("outcome", results[-1]).state
    verdict = _VERDICTS.get(last["check"].state, state) if "check" in last else state
    when = datetime.fromtimestamp(first.at, UTC).strftime("%d %b %H:%M")
    asker = first.actor.name or first.actor.id if first.actor else "someone"
    return (f"{when} · {what}{detail} · {asker}, {consent} {approvers} · {verdict} · {first.plan}",)

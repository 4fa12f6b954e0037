""" "Summarise this incident": the audit log of a thread or a channel, as a Markdown timeline for a post-mortem."""

import re
import time
from collections.abc import Iterator
from datetime import UTC, datetime

from agents.errands import Summarise
from approvals.audit.history import AuditQuery, history
from cluster.credentials import cluster_names
from core.audit import Entry
from core.errors import KubehandError
from core.reply import Listing, Reply, paragraph, say
from core.request import Sender
from core.wording import count, duration, series, shorten
from tool_store.context import Context

MAX_ENTRIES = 500
THREAD_REACH, CHANNEL_REACH = 30 * 86400, 86400

_OWN_HEADLINE = "Incident timeline"
_DECISIONS = {
    "approval": "approved",
    "rejection": "rejected",
    "cancellation": "cancelled",
    "break-glass": "used break-glass on",
}
_ENDINGS = {"done": "ran", "failed": "failed", "stale": "did not run", "unknown": "has an unknown outcome"}


def write_up(context: Context, order: Summarise) -> Reply:
    """Asked where nothing has happened yet, as at the top of a channel, it covers the channel's last day."""
    entries, gaps = ([], []) if order.channel else _entries(context, order.seconds or THREAD_REACH, thread=True)
    what = "this thread"
    if not entries:
        entries, gaps = _entries(context, reach := order.seconds or CHANNEL_REACH, thread=False)
        what = f"this channel's last {'day' if reach == CHANNEL_REACH else duration(reach)}"
    if not entries:
        return say(" ".join([f"I have no record of anything in {what}.", *gaps]))
    cut = [f"Only the latest {MAX_ENTRIES} entries are here."] if len(entries) >= MAX_ENTRIES else []
    return Reply(
        headline=f"{_OWN_HEADLINE} of {what}",
        parts=(Listing(text="\n".join(_markdown(entries))), *map(paragraph, (*cut, *gaps))),
        footer=("Markdown, from the audit log. What people said only to each other is not in it.",),
    )


def _entries(context: Context, seconds: int, thread: bool) -> tuple[list[Entry], list[str]]:
    here, found, gaps = context.request.conversation, list[Entry](), []
    wanted = AuditQuery(since=time.time() - seconds, conversation=here if thread else None)
    seen: set[str] = set()
    for cluster in cluster_names(context.access):
        try:
            entries = history(context.runtime, context.at(cluster).reader, here, wanted, 10 * MAX_ENTRIES)
        except KubehandError as error:
            gaps.append(f"Changes on {cluster} are left out: {error}")
            continue
        found += [each for each in entries if each.conversation and each.model_dump_json() not in seen]
        seen |= {each.model_dump_json() for each in entries}
    summaries = {each.request for each in found if each.summary.startswith(_OWN_HEADLINE)} | {context.request.id}
    kept = [each for each in found if each.request not in summaries and _sentence(each)]
    return sorted(kept, key=lambda entry: entry.at)[-MAX_ENTRIES:], gaps


def _markdown(entries: list[Entry]) -> Iterator[str]:
    first, last = entries[0].at, entries[-1].at
    one_day = _time(first, "%F") == _time(last, "%F")
    span, form = ("%H:%M", "%H:%M:%S") if one_day else ("%d %b %H:%M",) * 2
    people = dict.fromkeys(_name(each.actor) for each in entries if each.actor)
    causes = [line for each in entries if each.event == "answer" for line in each.summary.split("\n")[1:2]]
    checks = {each.plan: each for each in entries if each.event == "check"}
    ran = [each for each in entries if each.event == "outcome" and each.state != "stale"]
    yield f"# Incident of {_time(first, '%Y-%m-%d')}\n"
    yield f"- **Span:** {_time(first, span)} to {_time(last, span)} UTC ({duration(last - first)})"
    yield from [f"- **People:** {series([*people], most=20)}"] if people else []
    yield from (f"- **Finding:** {_literal(cause)}" for cause in [*dict.fromkeys(causes)][:5])
    yield f"- **Changes:** {count(len(ran), 'plan') + ' ran' if ran else 'none through Kubehand'}"
    for each in ran:
        result = checks[each.plan].summary if each.plan in checks else "no final check yet"
        ending = result if each.state == "done" else each.state
        yield "  - " + _literal(f"{each.summary} on {each.cluster}: {ending}")
    yield "\n## Timeline (UTC)\n"
    told: set[str] = set()
    for entry in entries:
        yield f"- **{_time(entry.at, form)}** {_sentence(entry)}"
        findings = [line for line in entry.summary.split("\n")[1:4] if line not in told]
        told.update(findings)
        yield from (f"  - {_literal(line)}" for line in (entry.changes[:8] if entry.event == "proposal" else findings))


def _sentence(entry: Entry) -> str:
    """Empty for what adds nothing, such as a click that is followed by its decision."""
    who, said = _name(entry.actor) if entry.actor else "Someone", _literal(entry.text)
    summary, reason = _literal(entry.summary.partition("\n")[0]), f': "{said}"' if said else ""
    if entry.event in _DECISIONS:
        return f"{who} {_DECISIONS[entry.event]} {entry.plan}{reason}"
    sentences = {
        "request": "" if entry.plan or not said else f"{who} asked{reason}",
        "answer": "" if entry.plan else f"Kubehand: {summary}" if entry.actor else summary,
        "refusal": f"Kubehand refused {who}: {summary}",
        "proposal": f"Proposed {entry.plan} on {_literal(entry.cluster)}, for {who}: {summary}",
        "expiry": f"{entry.plan} expired without approval",
        "outcome": f"{entry.plan} {_ENDINGS.get(entry.state)}: {summary}",
        "result": "" if entry.state == "done" else f"A step of {entry.plan} ended as {entry.state}: {summary}",
        "check": f"Checked {entry.plan} ({entry.state}): {summary}",
        "freeze": f"{who} froze changes{reason}",
        "unfreeze": f"{who} lifted the freeze",
    }
    return sentences.get(entry.event, "")


def _literal(text: str) -> str:
    """One line, which cannot become a link, an image or HTML wherever the Markdown is pasted."""
    text = re.sub(r"([\\*_\[\]<>|~`])", r"\\\1", shorten(" ".join(text.split()), 300).replace("`", "'"))
    return text.replace("://", "\\://")


def _name(sender: Sender) -> str:
    return _literal(sender.name or sender.id)


def _time(moment: float, form: str) -> str:
    return datetime.fromtimestamp(moment, UTC).strftime(form)

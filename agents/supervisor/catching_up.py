"""The message that opens a turn: what happened in the thread since the model last saw it, then what the person said."""

from collections.abc import Sequence
from datetime import UTC, datetime

from agents.memory.inbox import Entry
from agents.supervisor import prompts
from agents.supervisor.clusters import sees_logs
from agents.transition import recall
from approvals.description import brief_lines, step_title
from approvals.plan import PlanRecord
from cluster.credentials import cluster_names
from core.records import load
from core.reply import plain
from core.wording import shorten
from tool_store.context import Context

MAX_PLANS = 10  # that a thread keeps track of
MAX_STEPS = 10
LONGEST_OUTPUT = 4_000
_IN_FULL = 2  # the latest answers; of earlier ones only the start

_STATES = {"proposed": "waiting for approval; nothing has run", "stale": "not run, because its target had changed"}


def spoken(context: Context) -> str:
    request = context.request
    files = "".join(f"\nAttached file:\n{prompts.quoted(text)}" for text in request.files)
    return "" if request.follows else f"{request.sender.name or request.sender.id}: {request.text}{files}"


def briefing(context: Context, entries: Sequence[Entry], news: Sequence[str], is_first: bool) -> str:
    request, subject = context.request, recall(context.runtime, context.request).subject
    now = datetime.now(UTC).strftime("%a %Y-%m-%d %H:%M UTC")
    exchanges = [_exchange(context, entry, entry in entries[-_IN_FULL:]) for entry in entries if entry.text]
    above = prompts.quoted(shorten(request.quoted or "", LONGEST_OUTPUT)) if is_first else ""
    sections = [
        f"The thread is under someone else's message:\n{above}" if above else "",
        "\n".join(["Meanwhile in this thread, answered without you:", *exchanges]) if exchanges else "",
        *news,
        f"[{now}; {prompts.whereabouts(context)}{f'; last discussed: {subject}' if subject else ''}]",
        prompts.CONTINUE if request.follows else "" if request.addressed else prompts.OVERHEARD,
        spoken(context),
    ]
    return "\n".join(filter(None, sections))


def plan_news(context: Context, told: dict[str, str]) -> tuple[list[str], dict[str, str]]:
    """What became of the thread's plans, from the ledger. `told` is the state in which each was last reported."""
    news, now = [], {}
    for id in [*told][-MAX_PLANS:]:
        if record := load(context.runtime.store, PlanRecord, id):
            now[id] = record.state + (record.check.state if record.check else "")
            if now[id] != told[id] or id == context.request.follows:
                news.append(_report(context, record))
    return news, now


def _exchange(context: Context, entry: Entry, in_full: bool) -> str:
    """An answer can quote logs anywhere, so from a cluster that withholds them only its headline is passed on."""
    clusters = cluster_names(context.access)
    about = [name for name in clusters if entry.headline.startswith(f"{name} · ")] or clusters
    answer = entry.answer if all(sees_logs(context, name) for name in about) else entry.headline
    answer = prompts.quoted(answer if in_full else shorten(answer, 300))
    return f"{entry.who}: {entry.text}\n{answer}".rstrip() + (f"\n(proposed as {entry.plan})" if entry.plan else "")


def _report(context: Context, record: PlanRecord) -> str:
    plan, lines = record.plan, []
    for index, step in enumerate(plan.steps[:MAX_STEPS]):
        outcome = record.journal[index] if index < len(record.journal) else None
        result = f": {outcome.state} {outcome.detail}" if outcome else ": not run" if record.journal else ""
        lines += [step_title(step) + result, *(f"  {plain(line)}" for line in (brief_lines(step) or ())[:5])]
        if outcome and outcome.output:
            may_see = sees_logs(context, plan.cluster) and not outcome.private
            shown = outcome.output[-LONGEST_OUTPUT:] if may_see else "(withheld from you)"
            lines += ["Output:", shown]
    lines += [f"and {len(plan.steps) - MAX_STEPS} more steps"] if len(plan.steps) > MAX_STEPS else []
    lines += [f"Note: {record.note}"] if record.note else []
    lines += [f"Check afterwards ({record.check.state}): {record.check.summary}"] if record.check else []
    state = _STATES.get(record.state, record.state)
    return f"Plan {plan.id} on {plan.cluster} is {state}.\n" + prompts.quoted("\n".join(lines))

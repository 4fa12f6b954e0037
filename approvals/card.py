"""The one message that shows a plan, from the request for approval to the verdict on the result."""

from approvals.consequences.showing import consequence_lines, offer_buttons
from approvals.description import brief_lines, full_diff, plan_action, step_title, title
from approvals.plan import Check, Plan, PlanRecord, State
from core.reply import Bullets, Button, Line, Listing, Paragraph, Part, Reply, Status, Tone, mention, paragraph
from core.request import Decision
from core.wording import clock

MOST_BRIEF_LINES = 12
LONGEST_INLINE_DIFF = 2000

_LOOKS: dict[State, tuple[Status, Tone, str]] = {
    "proposed": ("proposed", "waiting", ""),
    "approved": ("answered", "working", "running"),
    "running": ("answered", "working", "running"),
    "done": ("answered", "working", "done"),
    "failed": ("failed", "problem", "failed"),
    "stale": ("refused", "stopped", "not run"),
    "unknown": ("failed", "warning", "outcome unknown"),
    "rejected": ("answered", "stopped", "rejected"),
    "cancelled": ("answered", "stopped", "cancelled"),
    "expired": ("refused", "stopped", "expired"),
}
_CHECK_LOOKS: dict[str, tuple[Tone, str]] = {
    "watching": ("working", "done, checking"),
    "failing": ("problem", "done, but not working"),
    "ready": ("working", "done, checking"),
    "verified": ("success", "done"),
}


def card(record: PlanRecord) -> Reply:
    plan = record.plan
    status, tone, verdict = _LOOKS[record.state]
    if record.check:
        tone, verdict = _CHECK_LOOKS[record.check.state]
    asks = f"{plan.cluster.upper()}: @{plan.requester.name or plan.requester.id} asks to {_lower(title(plan))}"
    shown = inline_change(plan)
    change = shown if shown is not None else [paragraph("The whole diff is in the message above.")]
    request = paragraph(mention(plan.requester), f': "{plan.reason}"' if plan.reason else " asked for this.")
    proposed = record.state == "proposed"
    return Reply(
        status=status,
        tone=tone,
        headline=f"{plan.cluster.upper()} · {title(plan)}" + (f": {verdict}" if verdict else ""),
        parts=(request, *change, *_assurance(record)) if proposed else (*_aftermath(record), request, *change),
        buttons=_buttons(record),
        footer=_footer(record),
        notification=asks if proposed else "",
        plans=(plan.id,),
    )


def inline_change(plan: Plan) -> list[Part] | None:
    """The whole change, if it fits on a card."""
    lines: list[Line] = []
    for step in plan.steps:
        if (brief := brief_lines(step)) is None:
            break
        lines += [(step_title(step),), *brief] if len(plan.steps) > 1 else brief
    else:
        if len(lines) <= MOST_BRIEF_LINES and sum(len(str(line)) for line in lines) <= 2 * LONGEST_INLINE_DIFF:
            return [Paragraph(lines=tuple(lines))] if lines else []
    text = full_diff(plan)
    return [Listing(text=text)] if len(text) <= LONGEST_INLINE_DIFF else None


def diff_reply(plan: Plan) -> Reply:
    return Reply(
        headline=f"{plan.cluster.upper()} · {title(plan)}: the whole diff", parts=(Listing(text=full_diff(plan)),)
    )


def _assurance(record: PlanRecord) -> list[Part]:
    untested = [
        (f"No dry run for {step.operation.target}: {step.untested}.",) for step in record.plan.steps if step.untested
    ]
    return [
        Paragraph(lines=(*consequence_lines(record.plan), *(untested or [("Dry run passed",)]), *_approvals(record)))
    ]


def _aftermath(record: PlanRecord) -> list[Part]:
    lines = _approvals(record)
    if record.ended_by:
        lines.append(
            (f"{record.state.capitalize()} by ", mention(record.ended_by), f": {record.note}" if record.note else ".")
        )
    elif record.note:
        lines.append((record.note,))
    if record.check:
        lines.append((_check_sentence(record.check),))
    parts: list[Part] = [Paragraph(lines=tuple(lines))] if lines else []
    if record.journal and (len(record.plan.steps) > 1 or record.journal[0].detail):
        parts.append(Bullets(lines=tuple(_journal(record))))
    return parts + [Listing(text=outcome.output, keep="end") for outcome in record.journal if outcome.output]


def _approvals(record: PlanRecord) -> list[Line]:
    return [("Approved by ", mention(vote.sender), f" at {clock(vote.at)}.") for vote in record.votes]


def _check_sentence(check: Check) -> str:
    return f"{check.summary}." + ("" if check.final else " Still watching.")


def _journal(record: PlanRecord) -> list[Line]:
    words = {"sent": "running", "done": "done", "failed": "failed", "unknown": "outcome unknown"}
    results = [f"{words[outcome.state]}. {outcome.detail}".rstrip(". ") for outcome in record.journal]
    results += ["waiting" if record.state == "running" else "not run"] * (len(record.plan.steps) - len(results))
    return [(f"{step_title(step)}: {result}",) for step, result in zip(record.plan.steps, results, strict=True)]


def _buttons(record: PlanRecord) -> tuple[Button, ...]:
    plan = record.plan
    about = {"plan": plan.id, "digest": plan.digest}
    if record.state == "proposed":
        label = f"Approve: {_lower(plan_action(plan)).removesuffix(' in')} on {plan.cluster}"
        return (
            Button(label=label, action=Decision(verb="approve", **about), style="primary"),
            Button(label="Reject", action=Decision(verb="reject", **about)),
            Button(label="Full diff", action=Decision(verb="diff", **about)),
            *offer_buttons(plan),
        )
    if record.state in ("stale", "expired"):
        return (Button(label="Preview again", action=Decision(verb="refresh", **about)),)
    return offer_buttons(plan, done=True) if record.state == "done" else ()


def _footer(record: PlanRecord) -> Line:
    plan = record.plan
    if record.state != "proposed":
        return (plan.id,)
    actor = plan.run_as.user if plan.run_as else mention(plan.requester)
    return ("Runs as ", actor, f" · needs {record.needs} · expires {clock(record.expires)} · {plan.id}")


def _lower(text: str) -> str:
    return text[0].lower() + text[1:]

"""Clicks on a plan's card, and the same words typed. No model or tool can reach these."""

import re

from agents.thread import context_for
from agents.turn import Turn
from approvals import deciding
from approvals.card import diff_reply
from approvals.plan import PlanRecord
from core.errors import Refusal
from core.reply import Reply, explain, say
from core.request import Decision, Request
from core.runtime import Runtime

_TYPED = re.compile(r"(?is)\s*(?:(approve)\s+`?(p-\w+)`?[\s.!]*|(reject|cancel)\s+`?(p-\w+)`?[\s:,.-]*(.*))")


def typed_decision(text: str) -> Decision | None:
    if (match := _TYPED.fullmatch(text)) is None:
        return None
    if match[1]:
        return Decision(verb="approve", plan=match[2].lower())
    return Decision(verb="reject", plan=match[4].lower(), reason=match[5].strip())


def decide(runtime: Runtime, request: Request, decision: Decision) -> Turn:
    record = deciding.find_plan(runtime, decision)
    if decision.verb in ("diff", "refresh"):
        return _revisit(runtime, request, decision, record)
    try:
        act = deciding.reject if decision.verb == "reject" else deciding.approve
        record = act(runtime, request.sender, decision)
    except Refusal as refusal:
        return Turn(explain(refusal).model_copy(update={"plans": (record.id,)}))
    on_the_card = request.decision is not None and request.conversation.key == record.plan.conversation.key
    quiet = on_the_card or request.conversation.platform == "terminal"
    reply = Reply() if quiet else say(_receipt(record))
    return Turn(reply.model_copy(update={"plans": (record.id,)}))


def _revisit(runtime: Runtime, request: Request, decision: Decision, record: PlanRecord) -> Turn:
    context, plan = context_for(runtime, request), record.plan
    if request.conversation.channel_key != plan.conversation.channel_key:
        raise Refusal(f"{plan.id} belongs to another channel; ask there.")
    if decision.verb == "diff":
        return Turn(diff_reply(plan))
    fresh = context.at(plan.cluster).draft([step.operation for step in plan.steps])
    if not fresh.steps:
        return Turn(say("The cluster is already like that, so there is nothing to change."))
    return Turn(plan=fresh.model_copy(update={"reason": f"{plan.id}, previewed again"}))


def _receipt(record: PlanRecord) -> str:
    if record.state == "proposed":
        return f"Your approval of {record.id} is noted; it needs {record.needs}."
    return f"{record.id} is {record.state}."

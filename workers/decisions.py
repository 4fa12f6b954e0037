"""Clicks on a plan's card, and the same words typed. No model or tool can reach these."""

import time
from dataclasses import replace

from agents.parsing.controls import WEIGHTY, Control, control_in
from agents.thread import as_meant, context_for, without_cluster
from agents.turn import Turn
from approvals import deciding, ledger
from approvals.card import card, diff_reply, second_asking
from approvals.description import title
from approvals.plan import PlanRecord
from approvals.policy import may_break_glass
from approvals.revealing import revealed
from approvals.undoing import reversal
from approvals.visibility import is_copied, view_for
from core.access import Caller, identify
from core.errors import KubehandError, Question, Refusal
from core.reply import Bullets, Button, Listing, Paragraph, Reply, explain, joined, say
from core.request import Decision, Request
from core.runtime import Runtime
from core.wording import clock, count, duration
from tool_store.changes_made import ChangesMade, changes_made
from workers import freezing

MAX_LISTED = 15
_SKEW = 2  # seconds: a message is dated by the platform's clock, and a plan by a worker's


def decide(runtime: Runtime, request: Request) -> Turn | None:
    """`None` if the message is no control, and so is for the agents."""
    if request.decision:
        return _on_plan(runtime, request, request.decision)
    if not control_in(request.text):
        request = as_meant(runtime, request)
    if request.files or (control := control_in(request.text)) is None:
        return None
    if control.word in ("pending", "freeze", "unfreeze", "frozen", "changes"):
        return _if_meant_for_kubehand(runtime, request, control)
    if not (id := control.plan or _meant(runtime, request, control)):
        return _without_a_plan(runtime, request, control)
    if control.word == "assent":
        return Turn(
            say(f"{id} waits for approval. An approver presses its button, or says `approve`.", status="question")
        )
    if control.word == "show":
        return Turn(_show(runtime, request, id))
    if control.word == "break-glass":
        if len(control.reason.split()) < 2:
            raise Refusal(f"Break-glass needs a reason, which the approvers get at once: `break-glass {id}: REASON`.")
        return _on_plan(runtime, request, Decision(verb="approve", plan=id), control.reason)
    return _on_plan(runtime, request, Decision(verb=control.word, plan=id, reason=control.reason))


def without_controls(turn: Turn) -> Turn:
    """A button speaks as whoever presses it, so a model could label `approve p-7f3kq2` as "Show the logs"."""

    def harmless(button: Button) -> bool:
        control = control_in(without_cluster(button.action)) if isinstance(button.action, str) else None
        return control is None or control.word not in WEIGHTY

    if turn.reply is None:
        return turn
    return replace(turn, reply=turn.reply.model_copy(update={"buttons": tuple(filter(harmless, turn.reply.buttons))}))


def _meant(runtime: Runtime, request: Request, control: Control) -> str:
    """The plan in this thread that the word is about. One made after the message was sent cannot be."""
    records = [
        each
        for each in ledger.in_thread(runtime.store, request.conversation)
        if each.plan.created < request.sent_at + _SKEW
    ]
    if control.word == "undo":
        undone = {each.plan.undoes for each in records if each.state == "done"}
        records = [each for each in records if each.journal and not each.plan.undoes and each.id not in undone]
    elif control.word == "refresh":
        records = [each for each in records if each.state in ("stale", "expired")]
    elif control.word != "diff":
        shown = [each for each in ledger.waiting(runtime.store) if request.conversation.key in _copies(each)]
        records = [each for each in records if each.state == "proposed" and each.expires > time.time()] + shown
        if control.word == "assent" and not request.addressed:
            return ""
        if len(records) > 1 and control.word != "assent":
            tail = f": {control.reason}" if control.reason else ""
            choices = {f"{each.id}: {title(each.plan)}": f"{control.word} {each.id}{tail}" for each in records[:5]}
            raise Question(f"{len(records)} plans wait in this thread; which one should I {control.word}?", choices)
    return records[0].id if records else ""


def _without_a_plan(runtime: Runtime, request: Request, control: Control) -> Turn | None:
    if not request.addressed or control.word in ("assent", "diff", "confirm") or "cancel" in request.text.lower():
        return None  # these have other meanings too
    if control.word in ("undo", "refresh"):
        if control.word == "undo" and request.text.lower().count("revert"):
            return None
        identify(runtime, request.sender)
        raise Question(f"I have no plan to {control.word} in this thread; name one, as in `{control.word} p-7f3kq2`.")
    lead = say(f"No plan waits in this thread; name one, as in `{control.word} p-7f3kq2`.")
    return Turn(joined([lead, _pending(runtime, request)]).model_copy(update={"status": "question"}))


def _if_meant_for_kubehand(runtime: Runtime, request: Request, control: Control) -> Turn:
    if not request.addressed and control.word in ("freeze", "unfreeze"):  # said to colleagues, most likely
        return Turn()
    try:
        return Turn(_general(runtime, request, control))
    except Refusal:
        if request.addressed:
            raise
        return Turn()


def _general(runtime: Runtime, request: Request, control: Control) -> Reply:
    if control.word == "pending":
        return _pending(runtime, request)
    context = context_for(runtime, request)
    if control.word != "changes":
        return freezing.obey(context, control)
    clusters, namespace = freezing.places(context, control)
    wanted = ChangesMade(hours=(control.seconds or 86400) / 3600, namespace=namespace)
    replies = [changes_made.run(context.at(cluster), wanted) for cluster in clusters]
    return joined([reply for reply in replies if isinstance(reply, Reply)])


def _on_plan(runtime: Runtime, request: Request, decision: Decision, emergency: str = "") -> Turn:
    identify(runtime, request.sender)
    record = deciding.find_plan(runtime, decision)
    if decision.verb == "reveal":
        return Turn(_reveal(runtime, request, record))
    if decision.verb in ("diff", "refresh", "undo"):
        _require_visible(runtime, request, record)
        if decision.verb == "diff":
            return Turn(diff_reply(record.plan, view_for(runtime, record.plan, request.sender)))
        return (_undo if decision.verb == "undo" else _refresh)(runtime, request, record)
    try:
        if decision.verb == "reject":
            record = deciding.reject(runtime, request, decision)
        else:
            record = deciding.approve(runtime, request, decision, emergency)
    except Refusal as refusal:
        return Turn(explain(refusal).model_copy(update={"plans": (record.id,)}))
    if record.state == "proposed" and any(vote.sender.key == request.sender.key for vote in record.unconfirmed):
        return Turn(second_asking(record.plan))
    in_view = request.conversation.key == record.plan.conversation.key or bool(decision.digest)
    quiet = request.conversation.platform == "terminal" or (in_view and record.state != "proposed")
    reply = Reply() if quiet else say(_receipt(record))
    return Turn(reply.model_copy(update={"plans": (record.id,)}))


def _refresh(runtime: Runtime, request: Request, record: PlanRecord) -> Turn:
    plan = record.plan
    if record.state not in ("stale", "expired", "cancelled", "rejected") and (
        record.state != "failed" or record.journal
    ):
        raise Refusal(f"{plan.id} is {record.state}; only a plan that never ran can be previewed again.")
    if plan.undoes:
        return _undo(runtime, request, deciding.find_plan(runtime, Decision(verb="undo", plan=plan.undoes)))
    view = view_for(runtime, plan, request.sender)
    if view.rights_known and any(is_copied(plan, plan.steps[index]) for index in view.unreadable):
        raise Refusal(f"{plan.id} copies from an object that you may not read; its requester can preview it again.")
    fresh = context_for(runtime, request).at(plan.cluster).draft([step.operation for step in plan.steps])
    if not fresh.steps:
        return Turn(say("The cluster is already like that, so there is nothing to change."))
    own = request.sender.key == plan.requester.key  # the card quotes the reason as the new requester's words
    kept = {"reason": plan.reason, "model_round": plan.model_round} if own else {"reason": ""}
    return Turn(plan=fresh.model_copy(update=kept))


def _undo(runtime: Runtime, request: Request, record: PlanRecord) -> Turn:
    context = context_for(runtime, request).at(record.plan.cluster)
    for other in ledger.in_thread(runtime.store, request.conversation):
        if other.plan.undoes == record.id and other.state == "proposed" and other.expires > time.time():
            raise Refusal(f"{other.id} undoes {record.id} already, and waits for {other.needs}.")
    operations, notes = reversal(context.reader, record)
    fresh = context.draft(operations)
    if fresh.server != record.plan.server:
        raise KubehandError(f"{record.id} ran on {record.plan.server}, but {fresh.cluster} is now {fresh.server}.")
    if not fresh.steps:
        notes = [f"What {record.id} changed is back as it was, so there is nothing to undo.", *notes]
    reply = Reply(parts=(Paragraph(lines=tuple((note,) for note in notes)),)) if notes else None
    return Turn(reply, fresh.model_copy(update={"reason": "", "undoes": record.id}) if fresh.steps else None)


def _reveal(runtime: Runtime, request: Request, record: PlanRecord) -> Reply:
    plan = record.plan
    if not _has_a_say(runtime, record, identify(runtime, request.sender)):
        raise Refusal(f"Only the requester or an approver ({record.needs}) can reveal the values of {plan.id}.")
    if record.state != "proposed":
        raise Refusal(f"{plan.id} no longer waits for approval, so its values stay masked.")
    lines = [f"{step.operation.target}: {field}\n  {value}" for step, field, value in revealed(runtime, plan)]
    if not lines:
        return say(f"{plan.id} has no value to reveal. A Secret's, and those already in the cluster, never are.")
    headline = f"{plan.cluster.upper()} · {title(plan)}: its masked values, for you alone"
    return Reply(headline=headline, parts=(Listing(text="\n".join(lines)),), footer=(plan.id,), private=True)


def _show(runtime: Runtime, request: Request, id: str) -> Reply:
    decision = Decision(verb="diff", plan=id)
    identify(runtime, request.sender)
    record = deciding.find_plan(runtime, decision)
    _require_visible(runtime, request, record)
    if request.conversation.platform == "terminal":
        return Reply(plans=(id,))
    if record.state != "proposed":
        shown = card(record, view_for(runtime, record.plan, request.sender))
        return shown.model_copy(update={"status": "answered", "plans": ()})
    if request.conversation.key in (record.plan.conversation.key, *_copies(record)):
        return say(f"{id} waits for {record.needs} until {clock(record.expires)}; its card is above.")
    deciding.show_here(runtime, request, decision)
    return Reply()


def _pending(runtime: Runtime, request: Request) -> Reply:
    context = context_for(runtime, request)
    records = [each for each in ledger.waiting(runtime.store) if _is_visible(runtime, request, each)]
    frozen = tuple((sentence,) for sentence in freezing.described(context))
    lines = tuple((_summary(each),) for each in records[:MAX_LISTED])
    more = (f"The {MAX_LISTED} that expire first.",) if len(records) > MAX_LISTED else ()
    whose = "for you" if request.conversation.direct else "in this channel"
    return Reply(
        headline=f"{count(len(records), 'plan')} waiting {whose}" if records else f"Nothing is waiting {whose}",
        parts=(*([Bullets(lines=lines)] if lines else []), *([Paragraph(lines=frozen)] if frozen else [])),
        buttons=tuple(Button(label=f"Show {each.id}", action=f"show {each.id}") for each in records[:5]),
        footer=more,
    )


def _summary(record: PlanRecord) -> str:
    plan, has = record.plan, f", has {len(record.votes)}" if record.votes else ""
    facts = [plan.id, plan.cluster, title(plan), f"from {plan.requester.name or plan.requester.id}"]
    return " · ".join([*facts, f"needs {record.needs}{has}", f"expires in {duration(record.expires - time.time())}"])


def _is_visible(runtime: Runtime, request: Request, record: PlanRecord) -> bool:
    """A plan is seen in its own channel and, in private, by those who have a say in it."""
    here, person = request.conversation, identify(runtime, request.sender)
    if here.platform != "terminal" and here.channel_key == record.plan.conversation.channel_key:
        return True
    return here.direct and _has_a_say(runtime, record, person)


def _has_a_say(runtime: Runtime, record: PlanRecord, person: Caller) -> bool:
    return (
        deciding.is_requester(runtime, record, person)
        or deciding.is_approver(runtime, record, person)
        or may_break_glass(runtime.config(), record.plan.cluster, person)
    )


def _require_visible(runtime: Runtime, request: Request, record: PlanRecord) -> None:
    if not _is_visible(runtime, request, record):
        raise Refusal(f"{record.id} belongs to another channel; ask there.")


def _copies(record: PlanRecord) -> list[str]:
    return [place.key for place in record.copies]


def _receipt(record: PlanRecord) -> str:
    if record.state == "proposed":
        return f"Your approval of {record.id} is noted; it needs {record.needs}."
    return f"{record.id} is {record.state}."

"""Answers one request. Whatever happens, it ends in exactly one atomic step that stores the reply and any plan."""

import logging
import time
from collections.abc import Iterator
from contextlib import suppress

from redis import RedisError

from agents.memory import inbox
from agents.memory.incidents import with_history
from agents.memory.turns import ANSWER
from agents.parsing.controls import control_in
from agents.thread import context_for, note_turn
from agents.turn import Turn
from approvals.ledger import open_plan
from core.audit import Entry, Event, about, arrival, audited
from core.errors import KubehandError, Refusal
from core.intake import RequestRecord
from core.leases import Lease, leased
from core.metrics import counted, timed
from core.outbox import Message
from core.queues import QueueName
from core.reply import Reply, explain, say
from core.request import MAX_AGE, Request
from core.runtime import Runtime
from core.store import Effect
from workers import model_turns, progress
from workers.decisions import decide, without_controls
from workers.plans import advance_plan

MAX_ATTEMPTS = 2

_ABOUT_A_CLUSTER = ("freeze", "unfreeze", "changes")

log = logging.getLogger(__name__)


def answer(runtime: Runtime, id: str, queue: QueueName) -> None:
    with leased(runtime.store, RequestRecord, id, queue=queue) as lease:
        if lease is None:
            return
        request = lease.record.request
        if queue == "model" and not model_turns.is_next(runtime.store, request):
            model_turns.wait(lease)
            return
        turn, effects = _outcome(runtime, lease)
        if turn is None:
            model_turns.hand_over(runtime.store, lease)
            return
        note_turn(runtime, request, turn)
        _finish(runtime, lease, turn, [*(audited(runtime, entry) for entry in _entries(request, turn)), *effects])
    if queue == "model":
        model_turns.wake_next(runtime.store, request)
    elif turn.reply and turn.reply.status == "answered":
        for plan in turn.reply.plans:  # a plan that this request approved runs at once, without another wake-up
            advance_plan(runtime, plan, "fast")


def _outcome(runtime: Runtime, lease: Lease[RequestRecord]) -> tuple[Turn | None, list[Effect]]:
    request = lease.record.request
    try:
        if lease.attempts > MAX_ATTEMPTS:
            raise KubehandError("Two workers died on this request, so I gave up; try a narrower one.")
        turn = _understand(runtime, lease)
        return turn, open_plan(runtime, turn.plan) if turn and turn.plan else []
    except KubehandError as error:
        return Turn(explain(error)), []
    except RedisError:
        raise
    except Exception:
        log.exception("Request %s failed.", request.id)
        sentence = f"I hit a bug and could not finish; the worker's log has it under request {request.id}."
        return Turn(say(sentence, status="failed")), []


def _understand(runtime: Runtime, lease: Lease[RequestRecord]) -> Turn | None:
    """`None` means that it takes a model."""
    request = lease.record.request
    if request.follows and lease.record.stage == "command":
        return None if time.time() - request.sent_at < MAX_AGE else Turn()
    if lease.record.stage == "command" and (decided := decide(runtime, _with_its_alerts_cluster(runtime, request))):
        return decided
    try:
        context = context_for(runtime, request)
    except Refusal:
        if request.addressed:
            raise
        return Turn()
    if lease.record.stage == "model":
        return without_controls(model_turns.converse(context, lease))
    to_a_model = runtime.settings.model and model_turns.is_for_the_model(runtime.store, context.request)
    if to_a_model and context.request.text.startswith(ANSWER):
        return None
    from agents import parsing as commands  # a click has no use for the parsers and the tools
    from workers import errands

    if not (request.text.strip() or request.files or request.quoted != ""):
        return Turn(say("That message is empty; try `get pods`, or `help`.", status="question"))
    turn = errands.understand(context)
    if turn and turn.reply:
        return Turn(with_history(runtime.store, request.conversation, turn.reply), turn.plan)
    if turn or to_a_model:
        return turn
    return Turn(commands.suggest(context) if request.addressed else None)


def _with_its_alerts_cluster(runtime: Runtime, request: Request) -> Request:
    """`freeze` and the like are about a cluster too, so under an alert they wait for the same question."""
    control = None if request.decision or request.files else control_in(request.text)
    if not (control and control.word in _ABOUT_A_CLUSTER and (request.addressed or control.word == "changes")):
        return request
    from workers.alerts.which_cluster import with_cluster_settled  # a click has no use for the parsers

    with suppress(Refusal):  # `decide` knows whether to say so
        if context := with_cluster_settled(context_for(runtime, request)):
            return request.model_copy(update={"cluster": context.request.cluster})
    return request


def _finish(runtime: Runtime, lease: Lease[RequestRecord], turn: Turn, effects: list[Effect]) -> None:
    request, reply, by_model = lease.record.request, turn.reply, lease.record.stage == "model"
    kept = None
    if runtime.settings.model and not by_model and (turn.plan or (reply and not request.decision)):
        effects = [*effects, inbox.Entry.of(request, turn)]
    if request.conversation.platform == "terminal":  # it waits on the record, and prints this
        kept = progress.with_diagnosis(runtime.store, request, reply) if by_model and reply else reply or Reply()
        kept = kept.model_copy(update={"plans": (*kept.plans, turn.plan.id)}) if turn.plan else kept
    elif by_model:
        effects = [*progress.settled(runtime.store, request, reply), *effects]
    elif reply and reply.as_text():
        effects = [_message(request, reply), *effects]
    status, took = "proposed" if turn.plan else reply and reply.status, time.time() - request.sent_at
    if status:
        latency = timed(runtime.store, "answer_seconds", lease.record.stage, took)
        effects = [*effects, counted(runtime.store, "answers", status), *latency]
    lease.release(lease.record.model_copy(update={"stage": "answered", "reply": kept}), *effects)
    log.info("Finished in %.3f s: %s.", took, f"proposed {turn.plan.id}" if turn.plan else status or "nothing to say")


def _entries(request: Request, turn: Turn) -> Iterator[Entry]:
    reply = turn.reply
    if not request.addressed and (reply or turn.plan):
        yield arrival(request)
    if reply and (text := reply.as_text()):
        causes = [f"{each.kind} {each.name}: {each.cause}" for each in reply.findings[:5]]
        summary = "\n".join([reply.headline or text.partition("\n")[0], *causes])
        summary = "Answered privately." if reply.private else summary
        event: Event = "refusal" if reply.status == "refused" else "answer"
        yield about(request, event, state=reply.status, summary=summary, plan=next(iter(reply.plans), ""))


def _message(request: Request, reply: Reply) -> Message:
    """The answer to a click is for the clicker alone: everyone else sees the card change."""
    private = request.decision or reply.private
    return Message(conversation=request.conversation, reply=reply, private_to=request.sender.id if private else "")

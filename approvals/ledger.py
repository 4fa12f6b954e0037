"""Storing a plan's state. The card is queued in the same atomic step, so it can never say something else."""

from approvals.audit.plans import entries
from approvals.card import card, diff_reply, inline_change
from approvals.plan import Plan, PlanRecord
from approvals.policy import terms_for
from core.audit import audited
from core.leases import Lease
from core.outbox import Message
from core.records import Put
from core.runtime import Runtime
from core.store import Effect


def open_plan(runtime: Runtime, plan: Plan) -> list[Effect]:
    """The effects that store a drafted plan and ask for its approval."""
    terms = terms_for(runtime.config(), plan.cluster, [step.operation for step in plan.steps])
    record = PlanRecord(id=plan.id, plan=plan, needs=terms.needs, expires=plan.created + terms.expires)
    effects: list[Effect] = [Put(record, record.expires)]
    if slot := _diff_slot(plan):
        effects.append(Message(conversation=plan.conversation, reply=diff_reply(plan), slot=slot))
    return [*effects, _card_message(record), *(audited(runtime, entry) for entry in entries(None, record))]


def save(runtime: Runtime, lease: Lease[PlanRecord], record: PlanRecord) -> None:
    """Stores progress and keeps the lease."""
    lease.save(record, *_effects(runtime, lease.record, record))


def release(runtime: Runtime, lease: Lease[PlanRecord], record: PlanRecord, due: float | None = None) -> None:
    lease.release(record, *_effects(runtime, lease.record, record), due=due)


def _effects(runtime: Runtime, old: PlanRecord, new: PlanRecord) -> list[Effect]:
    update = [_card_message(new)] if card(old) != card(new) else []
    return [*update, *(audited(runtime, entry) for entry in entries(old, new))]


def _card_message(record: PlanRecord) -> Message:
    plan = record.plan
    return Message(conversation=plan.conversation, reply=card(record), slot=plan.id, needs=_diff_slot(plan))


def _diff_slot(plan: Plan) -> str:
    return f"{plan.id}-diff" if inline_change(plan) is None else ""

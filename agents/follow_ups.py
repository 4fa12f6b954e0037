"""After a plan has run: note what it fixed, and let the model that proposed it go on, as the person who asked."""

from agents.memory.incidents import record_fix
from approvals.plan import PlanRecord
from core.intake import RequestRecord
from core.records import NOW, Put, create
from core.request import Request, stable_id
from core.runtime import Runtime

MAX_ROUNDS = 4  # plans that one message can lead to, each with an approval of its own


def after_plan(runtime: Runtime, record: PlanRecord) -> None:
    record_fix(runtime.store, record)
    if record.plan.conversation.capabilities.pushes:  # a terminal may have exited, so it asks for its own
        follow_up(runtime, record)


def follow_up(runtime: Runtime, record: PlanRecord) -> str | None:
    """Queue the request in which the model goes on, if it should, and return its id. Repeating this adds nothing.

    A person who rejects a plan, or lets it expire, has ended the matter.
    """
    plan, check = record.plan, record.check
    ended = record.state in ("failed", "unknown") or (check and (check.final or check.state == "failing"))
    if not (ended and 0 < plan.model_round < MAX_ROUNDS and runtime.settings.model):
        return None
    request = Request(
        id=stable_id("follow-up", plan.id),
        sender=plan.requester,
        conversation=plan.conversation,
        text=plan.reason or plan.how,
        addressed=False,
        cluster=plan.cluster,
        follows=plan.id,
    )
    create(runtime.store, Put(RequestRecord(id=request.id, request=request), NOW))
    return request.id

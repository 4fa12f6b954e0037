"""From operations to a plan. This is the only way in: drafting reads and dry-runs, and stores nothing."""

import secrets
import time
from collections.abc import Sequence

from approvals.consequences.review import with_consequences
from approvals.plan import Plan, PlanRecord, Step
from approvals.policy import terms_for
from approvals.preview import preview
from cluster.operations import Operation
from cluster.reader import open_reader
from cluster.writer import open_writer
from core.access import Access
from core.errors import KubehandError, Refusal
from core.records import load
from core.request import Request
from core.runtime import Runtime
from core.wording import shorten

MOST_OPERATIONS = 250  # a full node's pods, for a drain
_ID_LETTERS = "23456789abcdefghjkmnpqrstuvwxyz"


def draft(runtime: Runtime, request: Request, access: Access, cluster: str, operations: Sequence[Operation]) -> Plan:
    """Steps that would change nothing are left out, so the plan may have none."""
    if len(operations) > MOST_OPERATIONS:
        raise Refusal(f"That is {len(operations):,} changes, and a plan holds at most {MOST_OPERATIONS}; narrow it.")
    run_as = terms_for(runtime.config(), cluster, operations).run_as if operations else None
    writer = open_writer(runtime, access, cluster, runtime.vault(request.sender), run_as)
    steps: list[Step] = []
    for operation in operations:
        step = preview(writer, operation, steps)
        if step.changes or not (step.before and step.after):
            _require_independent(step, steps)
            steps.append(step)
    plan = Plan(
        id=_new_id(runtime),
        cluster=cluster,
        server=writer.server,
        steps=tuple(steps),
        run_as=run_as,
        requester=request.sender,
        conversation=request.conversation,
        reason=shorten(request.text.strip().partition("\n")[0], 200),
        created=time.time(),
    )
    return with_consequences(plan, open_reader(runtime, access, cluster))


def _require_independent(step: Step, earlier: list[Step]) -> None:
    """Each step is previewed against the cluster as it is, which is only true of steps that do not overlap."""
    target, fields = step.operation.target, {change.path for change in step.changes}
    for other in earlier:
        overlap = not fields or not other.changes or fields & {change.path for change in other.changes}
        if other.operation.target == target and overlap and step.operation.type != "exec":
            raise KubehandError(f"That changes {target} twice; combine the two, or ask for them one after the other.")


def _new_id(runtime: Runtime) -> str:
    while True:
        id = "p-" + "".join(secrets.choice(_ID_LETTERS) for _ in range(6))
        if load(runtime.store, PlanRecord, id) is None:
            return id

"""The operations that restore what a plan changed, and nothing else. They become a plan like any other."""

from approvals.description import step_title
from approvals.plan import PlanRecord
from approvals.reversibility import no_undo
from approvals.steps.handler import handler_of
from cluster.operations import Operation
from cluster.reader import Reader
from core.errors import Refusal


def can_undo(record: PlanRecord) -> bool:
    finished = record.state in ("done", "failed", "unknown")
    return finished and any(outcome.state != "failed" and not no_undo(step) for step, outcome in record.as_run)


def reversal(reader: Reader, record: PlanRecord) -> tuple[list[Operation], list[str]]:
    """Return the operations that undo the plan, last step first, and a note on each step that they leave out."""
    if record.state in ("proposed", "approved", "running"):
        raise Refusal(
            f"{record.id} has not run yet" + ("; `cancel` withdraws it." if record.state == "proposed" else ".")
        )
    ran = [(step, outcome) for step, outcome in record.as_run if outcome.state != "failed"]
    if not ran:
        raise Refusal(f"{record.id} changed nothing, so there is nothing to undo.")
    notes = [f"No undo for “{step_title(step)}”: {why}." for step, _ in ran if (why := no_undo(step))]
    if len(notes) == len(ran):
        raise Refusal(" ".join(notes[:3]))
    undone = [(step, outcome) for step, outcome in reversed(ran) if not no_undo(step)]
    return [each for step, outcome in undone for each in handler_of(step).undo(reader, step, outcome)], notes

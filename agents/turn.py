"""What understanding a message comes to: something to say, a plan to put to an approver, or both."""

from collections.abc import Sequence
from dataclasses import dataclass

from approvals.description import full_diff
from approvals.plan import Plan, PlanWarning
from cluster.operations import Operation
from core.reply import Listing, Paragraph, Reply, joined, paragraph, say
from tool_store.context import Context
from tool_store.tool import Proposal, ToolCall


@dataclass(frozen=True)
class Turn:
    reply: Reply | None = None
    plan: Plan | None = None


def perform(context: Context, calls: Sequence[ToolCall], dry_run: bool = False, warnings: Sequence[str] = ()) -> Turn:
    """Runs the calls. Everything that they propose becomes one plan, or with `dry_run` only a diff.

    `warnings` go on the plan's card, or in the reply if there is no card.
    """
    replies: list[Reply] = []
    operations: list[Operation] = []
    results = [call.run(context) for call in calls]
    for result in results:
        if isinstance(result, Proposal):
            operations += result.operations
            notes = Paragraph(lines=tuple((note,) for note in result.notes))
            replies += [Reply(parts=(notes,), buttons=result.buttons)] if result.notes else []
        else:
            replies.append(result)
    if not any(isinstance(result, Proposal) for result in results):
        return Turn(joined(replies))
    plan = context.draft(operations)
    if dry_run or not plan.steps:
        replies += map(say, warnings)
    if not plan.steps:
        already = paragraph("The cluster is already like that." if operations else "Nothing matches.")
        return Turn(joined([Reply(headline=context.headline("nothing to change"), parts=(already,)), *replies]))
    if dry_run:
        shown = Reply(headline=context.headline("dry run, nothing was changed"), parts=(Listing(text=full_diff(plan)),))
        return Turn(joined([shown, *replies]))
    cautions = (*(PlanWarning(check="input", text=text) for text in warnings), *plan.warnings)
    return Turn(joined(replies) if replies else None, plan.model_copy(update={"warnings": cautions}))

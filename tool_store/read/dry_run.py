"""`dry_run`: what a change would do, with no plan to approve. It serves `--dry-run` and `kubectl diff`."""

from collections.abc import Sequence

from approvals import server_warnings
from approvals.description import as_shown, full_diff
from approvals.steps.handler import handler_of
from core.reply import Listing, Paragraph, Part, paragraph
from core.tool_call import Calls, ToolCall
from core.values import Json, Value
from tool_store.context import Context
from tool_store.read.formats import formatted
from tool_store.read.wrapping import run_wrapped
from tool_store.result import Facts, Proposal
from tool_store.tool import tool

HEADLINE = "dry run, nothing was changed"


class DryRunArguments(Value):
    calls: Calls
    output: str = ""  # as kubectl's -o; empty for a diff
    client: bool = False  # print a whole manifest as it would be sent, rather than as the server would store it
    without_namespace: bool = False  # so that what is printed can be applied anywhere


@tool
def dry_run(context: Context, arguments: DryRunArguments) -> Facts:
    """Show what these changes would do, without proposing them."""
    proposal = proposal_of(context, arguments.calls)
    if arguments.output:
        found = printed_objects(context, proposal, arguments)
        text = "\n".join(formatted(found, arguments.output, single=len(found) == 1))
        shown: Part = Listing(text=text) if found else paragraph("It leaves nothing new.")
        return Facts(cluster=context.cluster, headline=HEADLINE, parts=(shown,))
    plan = context.draft(proposal.operations)
    why = "The cluster is already like that." if proposal.operations else "Nothing matches."
    shown = Listing(text=full_diff(plan)) if plan.steps else paragraph(why)
    lines = [*proposal.notes, *(each.text for each in plan.warnings if each.check == server_warnings.CHECK)]
    notes = [Paragraph(lines=tuple((line,) for line in lines))] if lines else []
    headline = HEADLINE if plan.steps else "nothing to change"
    return Facts(cluster=context.cluster, headline=headline, parts=(shown, *notes))


def proposal_of(context: Context, calls: Sequence[ToolCall]) -> Proposal:
    """Return all that these calls propose. Each must be of a tool that proposes."""
    proposals = [each for each in run_wrapped(context, calls, "propose") if isinstance(each, Proposal)]
    operations = tuple(operation for each in proposals for operation in each.operations)
    return Proposal(operations, tuple(note for each in proposals for note in each.notes))


def printed_objects(context: Context, proposal: Proposal, arguments: DryRunArguments) -> list[Json]:
    """Return the objects that kubectl's `-o` would print."""
    whole = [(each.target, body) for each in proposal.operations if (body := handler_of(each).manifest) is not None]
    if not arguments.client or len(whole) < len(proposal.operations):
        return [after for step in context.draft(proposal.operations).steps if (after := as_shown(step).after)]
    found = []
    for target, body in whole:
        metadata = {"name": target.name, **body["metadata"], "namespace": target.namespace}
        if arguments.without_namespace or not target.namespace:
            del metadata["namespace"]
        found.append({"apiVersion": target.api_version, "kind": target.kind, **body, "metadata": metadata})
    return found

"""Runs the calls inside a tool that wraps others, as `pipe` and `dry_run` do."""

from collections.abc import Sequence

from core.errors import Refusal
from core.tool_call import ToolCall
from core.wording import shorten
from tool_store.catalogue import MODULE_OF, built_in_tool, run
from tool_store.context import Context
from tool_store.result import Proposal, Result
from tool_store.tool import Mark


def run_wrapped(context: Context, calls: Sequence[ToolCall], *marks: Mark) -> list[Result | Proposal]:
    """Run the calls on the context's cluster. Nothing runs unless each is of a built-in tool with one of `marks`."""
    for call in calls:
        if call.tool not in MODULE_OF or built_in_tool(call.tool).mark not in marks:
            raise Refusal(f"{shorten(call.tool, 60)} cannot be used there; ask for it on its own.")
    return [run(context, call.on(context.cluster)) for call in calls]

"""The tool that answers "what is wrong?"."""

from pydantic import Field

from core.reply import Reply
from tool_store.arguments import NO_SELECTORS, Selection
from tool_store.context import Context
from tool_store.diagnosis.investigation import investigate
from tool_store.diagnosis.report import report
from tool_store.tool import tool


class Diagnose(Selection):
    unsupported = NO_SELECTORS

    kind: str = ""
    namespace: str = Field(default="", description='"*" for all')
    detailed: bool = Field(default=False, description="all the evidence")


@tool
def diagnose(context: Context, arguments: Diagnose) -> Reply:
    """Find why something is failing: the root cause, evidence and a fix. With no name, checks a namespace or all."""
    namespace = "" if arguments.namespace == "*" else arguments.namespace or context.namespace or ""
    found = investigate(context.reader, *arguments.kind_and_name(), namespace, lint=arguments.detailed)
    return report(found, arguments.detailed)

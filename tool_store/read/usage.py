"""`usage`: the answer to `kubectl VERB --help`."""

from core.reply import Listing, paragraph
from core.values import Value
from tool_store.context import Context
from tool_store.result import Facts
from tool_store.tool import tool


class UsageArguments(Value):
    synopsis: str
    flags: tuple[str, ...]


@tool
def usage(context: Context, arguments: UsageArguments) -> Facts:
    """Show how a kubectl verb is written, and the flags that it takes."""
    return Facts(parts=(Listing(text=arguments.synopsis), paragraph(f"Flags: {', '.join(arguments.flags)}.")))

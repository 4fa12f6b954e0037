"""The generator and the saved tools, as the supervisor meets them. Importing this does not load LangChain."""

from functools import partial
from typing import TYPE_CHECKING, Any

from pydantic import Field

from core.errors import Refusal
from core.reply import Reply
from core.values import Value
from tool_store.context import Context
from tool_store.generated.registry import Registry
from tool_store.generated.running import offered
from tool_store.tool import Proposal, Tool

if TYPE_CHECKING:
    from agents.models.calling import Models


class Task(Value):
    task: str = Field(min_length=1, max_length=2_000)
    improves: str = Field("", description="A saved tool that the person says is wrong, to write its next version.")


def saved_tools(context: Context, _: "Models") -> list[Tool[Any]]:
    return offered(context)


def writing_tools(_: Context, models: "Models") -> list[Tool[Any]]:
    """Two, so that a question can never come back as a change."""
    reading = "Answer a question with a table, from a saved tool if one fits, else by writing and testing a new one."
    changing = (
        "The same for a change to many objects, each worked out by rule: patch, scale, restart, delete, evict, create."
    )
    return [
        Tool("write_tool", reading, Task, "read", partial(_write, models, False)),
        Tool("write_change_tool", changing, Task, "propose", partial(_write, models, True)),
    ]


def _write(models: "Models", changing: bool, context: Context, arguments: Task) -> Reply | Proposal:
    from agents.generator.graph import generate
    from agents.generator.writing import Writers

    config = context.runtime.config()
    if not context.runtime.settings.generate_tools or (config and not config.clusters[context.cluster].generate_tools):
        raise Refusal(f"Writing new tools is switched off for {context.cluster}. Built-in and saved tools still work.")
    name = arguments.improves.removeprefix("saved_")
    improves = Registry(context.runtime, context.request).get(name) if name else None
    return generate(Writers(context, models, arguments.task, changing, improves))

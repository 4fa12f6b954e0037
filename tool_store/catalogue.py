"""Finds the built-in tools: a new one is a `@tool` function in any module of this package."""

import importlib
import pkgutil
from functools import cache
from typing import Any

from pydantic import ValidationError

import tool_store
from core.errors import KubehandError, Refusal
from core.reply import Reply
from core.tool_call import ToolCall
from core.wording import shorten
from tool_store.context import Context
from tool_store.result import Proposal, Rendered, Result
from tool_store.tool import Tool


@cache
def built_in_tools() -> dict[str, Tool[Any]]:
    found = {}
    for module in pkgutil.walk_packages(tool_store.__path__, "tool_store."):
        for value in vars(importlib.import_module(module.name)).values():
            if isinstance(value, Tool):
                found[value.name] = value
    return dict(sorted(found.items()))


def run(context: Context, call: ToolCall) -> Result | Proposal:
    """Check the call's arguments, and run it on its cluster. Where nobody is asking, only a read may run."""
    if call.tool.startswith("saved_"):
        from tool_store.generated.registry import Registry
        from tool_store.generated.running import run_saved

        saved = Registry(context.runtime, context.request).get(call.tool.removeprefix("saved_"))
        ran = run_saved(context.at(call.cluster), saved, call.arguments)
        return Rendered(shown=ran) if isinstance(ran, Reply) else ran  # TRANSITION
    tool = built_in_tools().get(call.tool)
    if tool is None:
        raise KubehandError(f"This release has no tool called {shorten(call.tool, 60)}; ask again in words.")
    if context.read_only and tool.mark == "propose":
        raise Refusal("That is a change, and a change cannot be scheduled; ask for it when it is due.")
    if context.read_only and tool.mark == "bot-state":
        raise Refusal("That does more than read the cluster, so it cannot be scheduled.")
    try:
        arguments = tool.arguments.model_validate(call.arguments)
    except ValidationError as error:
        problem = error.errors()[0]
        raise KubehandError(f"{'.'.join(map(str, problem['loc']))}: {problem['msg'].lower()}.") from None
    outcome = tool.run(context.at(call.cluster), arguments)
    return Rendered(shown=outcome) if isinstance(outcome, Reply) else outcome  # TRANSITION

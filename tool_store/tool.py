"""What a tool is. Exact commands and models make the same calls, so there is one implementation of everything."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar, get_type_hints

from cluster.operations import Operation
from core.reply import Button, Reply
from core.values import Value
from tool_store.context import Context

A = TypeVar("A", bound=Value)


@dataclass(frozen=True)
class Proposal:
    """Operations to put to an approver, with selectors already resolved to names."""

    operations: tuple[Operation, ...]
    notes: tuple[str, ...] = ()  # said beside the card, such as what was left out and why
    buttons: tuple[Button, ...] = ()  # under the notes


@dataclass(frozen=True)
class Tool(Generic[A]):
    name: str
    description: str
    arguments: type[A]
    proposes: bool
    run: Callable[[Context, A], Reply | Proposal]

    def __call__(self, arguments: A) -> "ToolCall":
        return ToolCall(self, arguments)


@dataclass(frozen=True)
class ToolCall:
    tool: Tool[Any]
    arguments: Value

    def run(self, context: Context) -> Reply | Proposal:
        return self.tool.run(context, self.arguments)


def tool(function: Callable[[Context, A], Reply | Proposal]) -> Tool[A]:
    """Makes a tool of `def name(context: Context, arguments: SomeValue) -> Reply`, or `-> Proposal` for a change.

    A model sees the name, the docstring and the arguments' schema, so keep all three short. Raise a `KubehandError`
    for anything that a person should be told.
    """
    hints = get_type_hints(function)
    arguments = hints[list(inspect.signature(function).parameters)[1]]
    return Tool(function.__name__, inspect.getdoc(function) or "", arguments, hints["return"] is not Reply, function)

"""The tools as a model meets them: what it is offered, how its arguments are checked, and what it gets back."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, TypeVar

import orjson
from pydantic import ValidationError

from agents.models.calling import Models, faults
from agents.models.messages import UNREADABLE
from agents.models.schemas import ToolSpec, schema_of
from agents.specialists import SPECIALISTS, SUPERVISOR, Specialist
from agents.supervisor import controls
from cluster.credentials import cluster_names
from core.errors import KubehandError
from core.reply import Reply
from core.values import Json, Value
from core.wording import did_you_mean, series
from tool_store.catalogue import built_in_tools
from tool_store.context import Context
from tool_store.tool import Tool

V = TypeVar("V", bound=Value)

_SLACK = 1_000  # beyond a listing's room, for the tool's own account of what it left out


class BadCall(KubehandError):
    """The model's slip, which means nothing to the person."""


class Toolbox:
    def __init__(self, context: Context, models: Models) -> None:
        self._context, self._models = context, models
        self._several_clusters = len(cluster_names(context.access)) > 1
        self._by_specialist: dict[str, list[Tool[Any]]] = {}

    def specs(self, engaged: Sequence[Specialist]) -> list[ToolSpec]:
        """The supervisor's come first and never vary, which keeps the start of each request the same."""
        tools = self._offered(engaged).values()
        steering = [controls.spec(name) for name in controls.CONTROLS if name != "discard"]
        discard = [controls.spec("discard")] if any(tool.mark == "propose" for tool in tools) else []
        return [*steering, *map(self._spec, tools), *discard]

    def find(self, name: str, engaged: Sequence[Specialist]) -> Tool[Any]:
        """A specialist's tool is run even if it was not engaged: refusing would only cost a step."""
        offered = self._offered(engaged)
        if name in offered:
            return offered[name]
        if any(name in specialist.tools for specialist in SPECIALISTS):
            return built_in_tools()[name]
        hint = did_you_mean(name, offered) or f" There are {series([*offered], most=30)}."
        raise BadCall(f"There is no tool {name}.{hint} `engage` brings others.")

    def _offered(self, engaged: Sequence[Specialist]) -> dict[str, Tool[Any]]:
        for each in (SUPERVISOR, *engaged):
            if each.name not in self._by_specialist:
                built_in = [built_in_tools()[name] for name in each.tools]
                self._by_specialist[each.name] = [*built_in, *each.more_tools(self._context, self._models)]
        return {tool.name: tool for each in (SUPERVISOR, *engaged) for tool in self._by_specialist[each.name]}

    def _spec(self, tool: Tool[Any]) -> ToolSpec:
        schema = schema_of(tool.arguments)
        if self._several_clusters:
            schema = schema | {"properties": schema["properties"] | {"cluster": {"type": "string"}}}
            schema |= {"required": [*schema.get("required", ()), "cluster"]} if tool.mark == "propose" else {}
        return ToolSpec(tool.name, tool.description, schema)


def arguments_for(shape: type[V], given: Json, room: int = 0) -> V:
    """Only what the schema shows can be set. The hidden fields are for kubectl syntax and for Kubehand itself."""
    shown = schema_of(shape)["properties"]
    if UNREADABLE in given:
        raise BadCall(str(given[UNREADABLE]))
    if unknown := [name for name in given if name not in shown]:
        raise BadCall(f"There is no argument {series(unknown, 'or')}. It takes {series([*shown], most=20) or 'none'}.")
    values = {name: _meant(name, value, shown[name]) for name, value in given.items() if value is not None}
    ours = {
        name: value for name, value in (("room", room), ("lean", True)) if name in shape.model_fields.keys() - shown
    }
    try:
        return shape.model_validate(values | ours)
    except ValidationError as error:
        raise BadCall(f"Invalid arguments: {faults(error)}.") from None


def result_text(reply: Reply, room: int) -> str:
    """The reply as the person would read it, with the fixes that its buttons stand for."""
    text = reply.as_text() or "(nothing)"
    if len(text) > room + _SLACK:
        start, end = text[: room * 2 // 3], text[-room // 3 :]
        left_out = len(text) - len(start) - len(end)
        text = f"{start}\n[{left_out:,} characters left out; narrow the call to see them.]\n{end}"
    fixes = [
        f"Suggested fix ({button.label}): {str([(c.tool, c.arguments) for c in button.action])[:_SLACK]}"
        for button in reply.buttons
        if reply.findings
        and isinstance(button.action, tuple)
        and button.label not in ("Logs", "Evidence")  # TRANSITION
    ]
    return "\n".join([text, *fixes[:3]])


def _meant(name: str, value: Any, schema: Json) -> Any:
    """Forgives the two slips that smaller models keep making: JSON sent as a string, and one name for a list."""
    if not isinstance(value, str) or schema.get("type") == "string":
        return value
    if value.startswith(("{", "[")):
        with suppress(orjson.JSONDecodeError):
            return orjson.loads(value)
    return [*filter(None, [value])] if schema.get("type") == "array" and name != "command" else value

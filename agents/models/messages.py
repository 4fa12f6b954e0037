"""Keeps a transcript acceptable to every provider, whatever a model sent and whichever model reads it next."""

import re
import secrets
from collections.abc import Sequence

import orjson
from langchain_core.messages import AIMessage, BaseMessage, SystemMessage, ToolCall

from agents.models.providers import Choice

UNREADABLE = "unreadable"  # the only argument of a call whose own could not be read; its value says why
CHARACTERS_PER_TOKEN = 3  # YAML and tables; prose is nearer 4

_AUTHOR = "kubehand_author"
_IDENTIFIER = re.compile(r"[\w-]{1,40}", re.ASCII)


def size(messages: Sequence[BaseMessage]) -> int:
    """In characters."""
    calls = [call["args"] for each in messages if isinstance(each, AIMessage) for call in each.tool_calls]
    return sum(len(each.text) for each in messages) + len(str(calls))


def new_call(name: str, arguments: object) -> ToolCall:
    readable = arguments if isinstance(arguments, dict) else {UNREADABLE: "The arguments were not a JSON object."}
    name = name if _IDENTIFIER.fullmatch(name) else "unnamed"
    return ToolCall(name=name, args=readable, id=f"call_{secrets.token_hex(6)}", type="tool_call")


def is_refusal(message: AIMessage) -> bool:
    return _ending(message) in ("refusal", "content_filter") or bool(message.additional_kwargs.get("refusal"))


def mended(message: AIMessage, author: Choice, history: Sequence[BaseMessage]) -> AIMessage:
    """A sound message is kept whole, because some providers want their reasoning back with the tool results."""
    cut = _ending(message) in ("length", "max_tokens")
    taken = {call["id"] for each in history if isinstance(each, AIMessage) for call in each.tool_calls}
    calls = []
    for call in message.tool_calls:
        sound = call["id"] not in taken and all(
            _IDENTIFIER.fullmatch(word or "") for word in (call["id"], call["name"])
        )
        calls.append(call if sound and _is_storable(call) else _replacement(call))
        taken.add(call["id"])
    calls += [new_call(call["name"] or "", None) for call in message.invalid_tool_calls]
    if cut and calls:  # half a manifest can still be valid YAML
        calls[-1] = new_call(calls[-1]["name"], {UNREADABLE: "Your output was cut off; send less at a time."})
    text = message.text.encode(errors="replace").decode()
    if cut or calls != message.tool_calls or text != message.text:
        return AIMessage(text + (" … (cut off)" if cut and text and not calls else ""), tool_calls=calls)
    return message.model_copy(update={"response_metadata": {**message.response_metadata, _AUTHOR: str(author)}})


def addressed_to(reader: Choice, messages: Sequence[BaseMessage]) -> list[BaseMessage]:
    """Another model's messages are reduced to their text and calls, and a system message's parts are joined."""

    def convert(message: BaseMessage) -> BaseMessage:
        if isinstance(message, AIMessage) and message.response_metadata.get(_AUTHOR) != str(reader):
            return AIMessage(message.text, tool_calls=message.tool_calls)
        if isinstance(message, SystemMessage) and reader.provider == "anthropic":  # it caches only where asked
            return SystemMessage([{"type": "text", "text": message.text, "cache_control": {"type": "ephemeral"}}])
        return SystemMessage(message.text) if isinstance(message, SystemMessage) else message

    return [*map(convert, messages)]


def _replacement(call: ToolCall) -> ToolCall:
    return new_call(call["name"], call["args"] if _is_storable(call) else None)


def _is_storable(call: ToolCall) -> bool:
    """JSON from a model can hold half a surrogate pair, or a number too large for the checkpoint."""
    try:
        orjson.dumps(call["args"])
    except TypeError:
        return False
    return True


def _ending(message: AIMessage) -> object:
    metadata = message.response_metadata
    return metadata.get("finish_reason") or metadata.get("stop_reason") or metadata.get("done_reason")

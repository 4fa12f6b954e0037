"""Keeping a thread's transcript short, valid and fit for whoever speaks next. It takes no model call.

A turn is a person's message, any tool calls with their results, and the reply. What goes first is what tools returned,
which can be read again; then whole turns, oldest first, each leaving a line in a digest.
"""

from collections.abc import Sequence

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage

from agents.models.messages import size
from core.wording import shorten

LONGEST_DIGEST = 2_000
_STUB = 300
_DIGEST = "digest"
_SAID = "said"


def opening(id: str, text: str, said: str, inbox_position: str) -> HumanMessage:
    """The message that starts a turn. `said` is the person's own part of it."""
    return HumanMessage(text, id=id, response_metadata={_SAID: said, "inbox_position": inbox_position})


def turns(messages: Sequence[BaseMessage]) -> list[list[BaseMessage]]:
    found: list[list[BaseMessage]] = []
    for message in messages:
        if isinstance(message, HumanMessage):
            found.append([])
        found[-1].append(message)
    return found


def in_public(turn: Sequence[BaseMessage]) -> list[BaseMessage]:
    """Only what the whole thread saw. This also closes a turn that was cut off between a call and its result."""
    last = turn[-1]
    return [turn[0], last if isinstance(last, AIMessage) and not last.tool_calls else AIMessage("(no reply)")]


def compacted(earlier: Sequence[Sequence[BaseMessage]], room: int) -> list[BaseMessage]:
    """Finished turns within `room` characters. While they fit nothing is touched, so a provider's cache holds."""
    kept = [list(turn) for turn in earlier]

    def fits(limit: int) -> bool:
        return sum(map(size, kept)) <= limit

    if not fits(room):
        for index, turn in enumerate(kept):
            if not fits(room // 2 if index < len(kept) - 1 else room):
                kept[index] = in_public(turn)
    if not fits(room):
        lines = kept.pop(0)[0].text.splitlines()[1:] if kept[0][0].id == _DIGEST else []
        while kept and not fits(room // 2):
            asked, answered = kept.pop(0)
            said = asked.response_metadata.get(_SAID, "")
            lines.append(" ".join(f"- {shorten(said, 160)} You: {shorten(answered.text, 200)}".split()))
        while len("\n".join(lines)) > min(LONGEST_DIGEST, room // 3) and lines:
            del lines[min(1, len(lines) - 1)]  # the first line says what the thread is about
        digest = "\n".join(["Earlier in this thread, abridged:", *lines])
        kept.insert(0, [HumanMessage(digest, id=_DIGEST), AIMessage("Noted.")])
    return [message for turn in kept for message in turn]


def squeezed(messages: Sequence[BaseMessage], room: int) -> list[BaseMessage]:
    """For a turn under way that has outgrown the model: less history, then shorter results, oldest first."""
    if size(messages) <= room:
        return list(messages)
    *earlier, current = turns(messages)
    history = compacted(earlier, max(room - size(current), room // 5))
    for index, message in enumerate(current):
        excess = size(history) + size(current) - room
        if excess > 0 and isinstance(message, ToolMessage) and len(message.text) > 2 * _STUB:
            start = message.text[: max(_STUB, len(message.text) - excess - _STUB)]
            text = f"{start}\n[The rest was dropped to save room; ask for less if you need it.]"
            current[index] = message.model_copy(update={"content": text})
    return [*history, *current]

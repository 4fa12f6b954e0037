"""From a message's candidates to one set of tool calls."""

from collections.abc import Iterator

from agents.parsing.candidate import Resolution
from agents.thread import Thread
from agents.transition import context_for
from agents.turn import Turn
from core.reply import Reply
from core.request import TypedMessage
from tool_store.context import Context


def resolve(context: Context, thread: Thread, message: TypedMessage) -> Resolution | Turn | None:  # TRANSITION: no Turn
    """Return the first reading that accounts for the whole message and names things that exist."""
    from agents.parsing import old as parsing

    return parsing.understand(context_for(context.runtime, context.request) if context.request.quoted else context)


def guesses(context: Context, thread: Thread, message: TypedMessage) -> Iterator[Resolution]:
    """Yield looser readings, which only read, for a message that has no exact one and no model to go to."""
    yield from ()


def suggestions(context: Context, thread: Thread, message: TypedMessage) -> Reply:
    """Return the nearest things that can be done, for a message that was not understood."""
    from agents.parsing import old as parsing

    return parsing.suggest(context)

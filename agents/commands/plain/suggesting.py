"""What to say to a message that was not understood, when there is no model to hand it to."""

from core.reply import Reply, say
from tool_store.context import Context


def suggest(context: Context) -> Reply:
    return say("I did not understand that; try `help`.", status="question")

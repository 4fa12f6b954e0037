"""TRANSITION: parsing that also executes. `agents.resolver.resolving` replaces it."""

import re
from dataclasses import replace

from agents.parsing import english, kubectl, pasted
from agents.parsing.english import suggest
from agents.parsing.english.patterns.saved_tools import understand_import
from agents.turn import Turn
from tool_store.context import Context

__all__ = ["suggest", "understand"]


def understand(context: Context) -> Turn | None:
    """`None` means that the message is not an exact command.

    With neither the `kubectl` prefix nor a flag, `delete pod web` is both a command line and a sentence. Plain words
    get the first try at it, since they know the thread and can ask back.
    """
    return (
        understand_import(context)
        or pasted.understand(context)
        or kubectl.understand(context)
        or english.understand(_without_prefix(context))
        or kubectl.understand_bare(context)
    )


def _without_prefix(context: Context) -> Context:
    """`kubectl get pods in shop` is half a sentence. For a read, the other half can be let go."""
    prefix = re.match(r"(?:kubectl|k) (?=(?:get|describe|logs|top) )", context.request.text)
    if prefix is None:
        return context
    return replace(context, request=context.request.model_copy(update={"text": context.request.text[prefix.end() :]}))

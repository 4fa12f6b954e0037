"""TRANSITION: runs the parsers and patterns that still execute. `agents.resolver.resolving` replaces it."""

from collections.abc import Sequence
from types import SimpleNamespace

from agents.resolver import resolving
from agents.thread import Thread
from agents.transition import note_subject
from agents.turn import Turn, perform, with_remarks
from core.reply import Reply, joined
from core.request import TypedMessage
from core.tool_call import ToolCall


def _arguments(context):
    request = context.request
    thread = Thread.load(context.runtime.store, request.conversation)
    return context, thread, TypedMessage(request.text, request.files, request.addressed)


def understand(context):
    found = resolving.resolve(*_arguments(context))
    if found is None and context.request.addressed and not context.runtime.settings.model:
        found = next((each for each in resolving.guesses(*_arguments(context)) if not each.on_trial), None)
    if found is None or isinstance(found, Turn):
        return found
    return with_remarks(perform(context, found.calls, warnings=found.warnings), found.remarks)


def suggest(context):
    return resolving.suggestions(*_arguments(context))


class Old:
    def __init__(self, function):
        self.resolve = lambda lookup: function(lookup.context)


def old_attribute(match, name):
    lookup = match.lookup
    if name == "around":
        thread = SimpleNamespace(subject=lookup.subject, subject_is_fresh=lookup.subject_is_fresh, fix=lookup.fix)
        thread.namespace = lookup.thread_namespace
        shared = {"clusters": lookup.clusters, "usual_cluster": lookup.usual_cluster}
        return SimpleNamespace(thread=thread, context=match._origin.context, **shared)
    if name in ("context", "names"):
        return getattr(lookup, name)
    if name == "button":
        return match.ask
    raise AttributeError(name)


def old_outcome(match, handler, outcome):
    modules = (str(getattr(each, "__module__", "")) for each in handler.__globals__.values())
    if isinstance(outcome, ToolCall | Sequence) and any(
        each.startswith(("tool_store", "agents.errands")) for each in modules
    ):
        return perform(match.context, [outcome] if isinstance(outcome, ToolCall) else outcome)
    return Turn(outcome) if isinstance(outcome, Reply) else outcome


def old_turn(done, subject, remarks):
    context = done[0][0].context
    turns = [each if isinstance(each, Turn) else perform(match.context, each) for match, each in done]
    turn = turns[0]
    if len(turns) > 1:
        operations = [step.operation for each in turns if each.plan for step in each.plan.steps]
        replies = [each.reply for each in turns if each.reply]
        turn = Turn(joined(replies) if replies else None, context.draft(operations) if operations else None)
    if subject:
        note_subject(context, subject)
    return with_remarks(turn, remarks) if turn.reply else turn

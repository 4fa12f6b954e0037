"""From a message to one set of tool calls. `_candidates` lists the parsers in the order in which they are tried.

The English patterns are imported only when their turn comes, so that a kubectl line does not load them.
"""

import re
from collections.abc import Iterator
from dataclasses import replace

from agents.parsing import kubectl, pasted, tool_import
from agents.parsing.candidate import Candidate, NoMatch, Resolution
from agents.resolver.lookup import ClusterLookup
from agents.thread import Thread
from cluster.errors import Forbidden, OutOfScope
from core.errors import Question
from core.reply import Reply
from core.request import TypedMessage
from core.wording import series
from tool_store.context import Context


def resolve(context: Context, thread: Thread, message: TypedMessage) -> Resolution | None:
    """Return the first candidate that accounts for the whole message and names things that exist.

    Where a name does not exist, it offers the likely ones. If there are none, a model gets the message; with no model,
    it raises the error unless there is a confident guess.
    """
    lookup, misses = ClusterLookup(context, thread), []
    for candidate in _candidates(lookup, message):
        try:
            if resolution := candidate.resolve(lookup):
                return resolution
        except NoMatch as miss:
            misses += [miss] if miss.error and message.addressed else []
    for each in misses:
        if each.choices:
            raise Question(f"{each.error} Did you mean {series([*each.choices], 'or')}?", each.choices)
    # With neither the prefix nor a flag, `delete pod web` is also a sentence. English went first: it can ask back.
    loose = [*kubectl.parse_loosely(message)]
    if (misses or loose) and message.addressed and not context.runtime.settings.model:
        from agents.resolver.guessing import confident_guess

        errors = [each.error for each in misses if each.error]
        # A guess replaces neither a denial by the cluster, nor a missing object with its whole namespace.
        is_denied = any(isinstance(each, Forbidden) and not isinstance(each, OutOfScope) for each in errors)
        guess = None if is_denied else confident_guess(lookup, message)
        if guess and not (errors and guess.subject and guess.subject.kind == "Namespace"):
            return None
        for error in errors:
            raise error
    return next(filter(None, (candidate.resolve(lookup) for candidate in loose)), None)


def _candidates(lookup: ClusterLookup, message: TypedMessage) -> Iterator[Candidate]:
    if not lookup.context.read_only:  # "restart cart every night" must not be read as anything else
        from agents.parsing.schedules import sentences

        yield from sentences.parse(message)

    yield from tool_import.parse(message)
    yield from pasted.parse(message)
    yield from kubectl.parse(message)

    from agents.parsing.english import candidates as english

    # `kubectl get pods in shop` is half a sentence. For a read, the other half can be let go.
    sentence = re.sub(r"^(?:kubectl|k) (?=(?:get|describe|logs|top) )", "", message.text)
    yield from english.parse(replace(message, text=sentence), lookup.clusters)


def guesses(context: Context, thread: Thread, message: TypedMessage) -> Iterator[Resolution]:
    """Yield looser readings, which only read, for a message that has no exact one and no model to go to."""
    from agents.resolver.guessing import confident_guess, trial_diagnoses

    lookup = ClusterLookup(context, thread)
    yield from filter(None, [confident_guess(lookup, message)])
    yield from trial_diagnoses(lookup, message)


def suggestions(context: Context, thread: Thread, message: TypedMessage) -> Reply:
    """Return the nearest things that can be done, for a message that was not understood."""
    from agents.resolver.suggesting import suggest

    return suggest(ClusterLookup(context, thread), message)

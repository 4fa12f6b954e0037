"""Trouble, in words that fit no phrasing. There is no end to how people report it, so the cluster has a say too.

A plain complaint about one thing is diagnosed. A message that may be one is diagnosed on trial, and gets that answer
only if there is a problem to show.
"""

from collections.abc import Sequence
from contextlib import suppress

from agents.commands.plain.gist import OTHER_REQUEST, SOMETHING_ELSE, has, mentioned
from agents.commands.plain.grammar import spans, with_asides
from agents.commands.plain.places import Surroundings
from agents.commands.plain.words import Word
from agents.thread import note_subject
from agents.turn import Turn, perform
from cluster.operations import Target
from core.errors import KubehandError
from tool_store.context import Context
from tool_store.diagnosis.diagnose import Diagnose, diagnose

MOST_SUSPECTS = 3

_COMPLAINT = """<trouble>|<errors>|complaining|complaints|can not|unable|not right|(is|looks|seems|feels) off|diagnose
    |investigate|debug"""
# "After the restart" and "it does not scale" ask for no change.
_ONLY_REPORTED = f"(the|a|last|after|every|(does|did|will|can|would) not|(fails|failed|unable) to) ({OTHER_REQUEST})"


def complaint(around: Surroundings, words: Sequence[Word]) -> Turn | None:
    """ "Support says checkout hangs for people on mobile": trouble, one thing, and no other request."""
    if not has(words, _COMPLAINT) or has(words, f"{SOMETHING_ELSE}|logs|log|events"):
        return None
    context, named = mentioned(around, words)
    if len(named) != 1:
        return None
    note_subject(context, named[0])
    return _diagnosis(context, named[0])


def suspicion(around: Surroundings, words: Sequence[Word]) -> Turn | None:
    """ "Did the export go through?", or "the site is down": the first thing named that has a problem, or the place."""
    sentence = with_asides(words, {})
    reported = {span.end - 1 for at in range(len(words)) for span in spans(_ONLY_REPORTED, sentence, at)}
    if has([word for at, word in enumerate(words) if at not in reported], OTHER_REQUEST):
        return None
    with suppress(KubehandError):
        context, named = mentioned(around, words)
        suspects: list[Target | None] = [each for each in named if each.kind != "Namespace"]
        if not suspects and len(named) < 2 and has(words, _COMPLAINT):
            suspects = [*named] or [None]
        for target in suspects[:MOST_SUSPECTS]:
            turn = _diagnosis(context, target)
            if turn.reply and any(finding.severity == "problem" for finding in turn.reply.findings):
                if target:
                    note_subject(context, target)
                return turn
    return None


def _diagnosis(context: Context, target: Target | None) -> Turn:
    about = {"kind": target.kind.lower(), "name": target.name, "namespace": target.namespace} if target else {}
    return perform(context, [diagnose(Diagnose.model_validate(about))])

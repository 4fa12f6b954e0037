"""Trouble, in words that fit no phrasing. There is no end to how people report it, so the cluster has a say too.

A plain complaint about one thing is diagnosed. A message that may be one is diagnosed on trial, and gets that answer
only if there is a problem to show.
"""

from collections.abc import Sequence
from contextlib import suppress

from agents.parsing.english.gist import OTHER_REQUEST, SOMETHING_ELSE, has, mentioned
from agents.parsing.english.grammar import spans, with_asides
from agents.parsing.english.places import MessageScope
from agents.parsing.english.words import Word
from agents.transition import note_subject
from agents.turn import Turn, perform
from core.errors import KubehandError
from core.ref import Ref
from tool_store.context import Context
from tool_store.diagnosis.diagnose import Diagnose, diagnose

MAX_SUSPECTS = 3

_COMPLAINT = """<trouble>|<errors>|complaining|complaints|can not|unable|not right|(is|looks|seems|feels) off|diagnose
    |investigate|debug"""
# "After the restart" and "it does not scale" ask for no change.
_ONLY_REPORTED = f"(the|a|last|after|every|(does|did|will|can|would) not|(fails|failed|unable) to) ({OTHER_REQUEST})"


def complaint(around: MessageScope, words: Sequence[Word]) -> Turn | None:
    """ "Support says checkout hangs for people on mobile": trouble, one thing, and no other request."""
    if not has(words, _COMPLAINT) or has(words, f"{SOMETHING_ELSE}|logs|log|events"):
        return None
    context, named = mentioned(around, words)
    if len(named) != 1:
        return None
    note_subject(context, named[0])
    return _diagnosis(context, named[0])


def suspicion(around: MessageScope, words: Sequence[Word]) -> Turn | None:
    """ "Did the export go through?", or "the site is down": the first thing named that has a problem, or the place."""
    sentence = with_asides(words, {})
    reported = {span.end - 1 for at in range(len(words)) for span in spans(_ONLY_REPORTED, sentence, at)}
    if has([word for at, word in enumerate(words) if at not in reported], OTHER_REQUEST):
        return None
    with suppress(KubehandError):
        context, named = mentioned(around, words)
        suspects: list[Ref | None] = [each for each in named if each.kind != "Namespace"]
        if not suspects and len(named) < 2 and has(words, _COMPLAINT):
            suspects = [*named] or [None]
        for target in suspects[:MAX_SUSPECTS]:
            turn = _diagnosis(context, target)
            if turn.reply and any(finding.severity == "problem" for finding in turn.reply.findings):
                if target:
                    note_subject(context, target)
                return turn
    return None


def _diagnosis(context: Context, target: Ref | None) -> Turn:
    about = {"kind": target.kind.lower(), "names": [target.name], "namespace": target.namespace} if target else {}
    return perform(context, [diagnose(Diagnose.model_validate(about))])

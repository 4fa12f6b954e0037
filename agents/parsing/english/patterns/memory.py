"""A channel's notes."""

import re

from agents.parsing.english.match import Match
from agents.parsing.english.pattern import Outcome, commands, reads
from core.tool_call import call

_NEVER_MIND = {"it", "that", "this", "about it", "about that", "what i said"}


@commands(
    "remember [that] {note:text}", "keep in mind [that] {note:text}", example="remember that team-a owns checkout"
)
def remember(match: Match) -> Outcome:
    text = _rest(match, "remember|keep in mind", "that")
    reminiscing = re.match(r"(?i)(when|how|what|why)\b[^,]*$", text)
    return call("remember", text=text) if text and not reminiscing else None


@commands("forget (everything|all [your|the] notes)", example="forget everything")
def forget_all(match: Match) -> Outcome:
    narrowed = match.place.cluster or match.place.namespace
    return call("forget_all") if match.message.addressed and not narrowed else None


@commands("forget [that|about|the note about] {note:text}", example="forget that team-a owns checkout")
def forget(match: Match) -> Outcome:
    text = _rest(match, "forget", "that|(?:the note |everything )?about").rstrip(".!")
    return call("forget", text=text) if text and text.lower() not in _NEVER_MIND else None


@reads("[do] you remember [here]", "[your] (notes|memories)", example="what do you remember?")
def recite(match: Match) -> Outcome:
    return call("notes")


def _rest(match: Match, verb: str, link: str) -> str:
    """Return all that follows the verb, as typed, or "" if the message was said to someone else."""
    found = re.search(rf"(?is)\b(?:{verb})\b[\s:,]*(?:(?:{link})[\s:]+)?(.*)", match.message.text)
    return found[1].strip() if found and match.message.addressed else ""

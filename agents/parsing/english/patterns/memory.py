"""A channel's notes, and stopping the model. As commands they need no model, and no model can do them."""

import re

from agents.memory import notes
from agents.parsing.english.match import Match
from agents.parsing.english.pattern import Outcome, commands, reads

_NEVER_MIND = {"it", "that", "this", "about it", "about that", "what i said"}


@commands(
    "remember [that] {note:text}", "keep in mind [that] {note:text}", example="remember that team-a owns checkout"
)
def remember(said: Match) -> Outcome:
    text = _rest(said, "remember|keep in mind", "that")
    reminiscing = re.match(r"(?i)(when|how|what|why)\b[^,]*$", text)
    return notes.remember(said.context, text) if text and not reminiscing else None


@commands("forget (everything|all [your|the] notes)", example="forget everything")
def forget_all(said: Match) -> Outcome:
    narrowed = said.place.cluster or said.place.namespace
    return notes.forget_all(said.context) if said.context.request.addressed and not narrowed else None


@commands("forget [that|about|the note about] {note:text}", example="forget that team-a owns checkout")
def forget(said: Match) -> Outcome:
    text = _rest(said, "forget", "that|(?:the note |everything )?about").rstrip(".!")
    return notes.forget(said.context, text) if text and text.lower() not in _NEVER_MIND else None


@reads("[do] you remember [here]", "[your] (notes|memories)", example="what do you remember?")
def recite(said: Match) -> Outcome:
    return notes.recite(said.context)


def _rest(said: Match, verb: str, link: str) -> str:
    """All that follows the verb, as typed: "in shop" is part of a note. People also say these words to each other."""
    request = said.context.request
    found = re.search(rf"(?is)\b(?:{verb})\b[\s:,]*(?:(?:{link})[\s:]+)?(.*)", request.text)
    return found[1].strip() if found and request.addressed else ""

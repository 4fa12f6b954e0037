"""A channel's notes, and stopping the model. As commands they need no model, and no model can do them."""

from agents.commands.plain.phrasing import Outcome, commands, reads
from agents.commands.plain.said import Said
from agents.memory import notes
from agents.memory.turns import stop_thread
from core.reply import say

_NEVER_MIND = {"it", "that", "this", "about it", "about that", "what i said"}


@commands(
    "remember [that] {note:text}", "keep in mind [that] {note:text}", example="remember that team-a owns checkout"
)
def remember(said: Said) -> Outcome:
    text = said.text("note")
    reminiscing = text.lower().split()[0] in ("when", "how", "what", "why") and "," not in text
    return notes.remember(said.context, text) if said.context.request.addressed and not reminiscing else None


@commands("forget (everything|all [your|the] notes)", example="forget everything")
def forget_all(said: Said) -> Outcome:
    return notes.forget_all(said.context) if said.context.request.addressed else None


@commands("forget [that|about|the note about] {note:text}", example="forget that team-a owns checkout")
def forget(said: Said) -> Outcome:
    text = said.text("note")
    if text.lower() in _NEVER_MIND or not said.context.request.addressed:
        return None
    return notes.forget(said.context, text)


@reads("[do] you remember [here]", "[your] (notes|memories)", example="what do you remember?")
def recite(said: Said) -> Outcome:
    return notes.recite(said.context)


@commands("(stop|abort|halt) [it|that|this|working|thinking] [now]", "never mind", "nevermind", example="stop")
def stop(said: Said) -> Outcome:
    request = said.context.request
    if stop_thread(said.context.runtime.store, request):
        return say("Stopping.")
    idle = "I am not working on anything in this thread. To withdraw a proposed change, say `cancel` and its id."
    return say(idle) if request.addressed else None

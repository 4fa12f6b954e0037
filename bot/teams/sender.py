"""Puts one message of the outbox into Teams: posted, updated in place, private, or followed by its pages.

Each message sent is noted, so after a rate limit the sender goes on from where it was.
"""

from contextlib import suppress
from functools import partial
from itertools import count

import orjson

from bot.chat import threads
from bot.teams.activities import conversation_id
from bot.teams.framework import TeamsRefused
from bot.teams.render import MAX_PAGES, MAX_PAGES_TO_APPROVE, Rendered, render, render_plain
from bot.teams.tenant import Tenant
from bot.teams.text import text_activity
from core.buttons import button_value
from core.delivery import OutgoingMessage
from core.reply import Reply, say
from core.request import TEAMS_CHANNELS, stable_id
from core.store import Store
from core.values import Json

_FIRST = "message"
_SUPERSEDED = text_activity(say("(No longer needed: see the message above.)"))
_UNREACHABLE = text_activity(
    say(
        "I have an answer for one person only, but Teams will not let me message them. "
        "Add Kubehand as a personal app, then try again."
    )
)


class TeamsSender:
    def __init__(self, store: Store, tenant: Tenant) -> None:
        self._store, self._tenant, self._teams = store, tenant, tenant.sending

    def __call__(self, outgoing: OutgoingMessage) -> bool:
        message, conversation = outgoing.message, outgoing.message.conversation
        is_person = ":" not in conversation.channel  # every conversation's id has a prefix
        channel = self._tenant.chat_with(conversation.channel) if is_person else conversation.channel
        here = conversation_id(channel, conversation.thread)
        if message.acknowledge:
            self._tenant.wait_for_turn(here)
            with suppress(TeamsRefused):
                self._teams.send(here, {"type": "typing"})
        if message.reply is None:
            return True
        rendered = self._render(outgoing, message.reply)
        own_chat = conversation.channel == message.private_to.lower() if is_person else conversation.direct
        if message.private_to and not own_chat:
            return self._send_privately(outgoing, here, rendered)
        if not (is_person or conversation.direct):
            self._tenant.check_audience(message)
        return self._deliver(outgoing, here, rendered)

    def _render(self, outgoing: OutgoingMessage, reply: Reply) -> Rendered:
        """Render the reply. A slot or a private answer gets more pages, since it may be a diff to approve."""
        pages = MAX_PAGES_TO_APPROVE if outgoing.message.slot or outgoing.message.private_to else MAX_PAGES
        return (
            render_plain(reply, pages) if outgoing.plain else render(reply, partial(button_value, self._store), pages)
        )

    def _send_privately(self, outgoing: OutgoingMessage, here: str, rendered: Rendered) -> bool:
        """Send a private answer to the person's own chat, since Teams has no ephemeral messages in a channel."""
        try:
            chat = self._tenant.chat_with(outgoing.message.private_to)
            return self._deliver(outgoing, chat, rendered)
        except TeamsRefused as refused:
            if refused.status not in (403, 404):
                raise
            self._put(outgoing, here, "unreachable", _UNREACHABLE)
            return False

    def _deliver(self, outgoing: OutgoingMessage, conversation: str, rendered: Rendered) -> bool:
        pages = {f"page-{number}": page for number, page in enumerate(rendered.pages)}
        missing = any(not _is_there(outgoing, name, page) for name, page in pages.items())
        self._put(
            outgoing, conversation, _FIRST, rendered.until_paged if missing and rendered.until_paged else rendered.first
        )
        origin = outgoing.message.conversation
        below = conversation
        if conversation.endswith(TEAMS_CHANNELS):  # a post to the channel itself, whose id is also its thread's
            outgoing.note({"thread": outgoing.notes[_FIRST]})
            below = conversation_id(conversation, outgoing.notes[_FIRST])
        if thread := origin.thread or outgoing.notes.get("thread"):
            threads.join(self._store, origin.channel, thread)
        for name in (f"page-{number}" for number in count()):
            if name not in pages and name not in outgoing.notes:
                break
            self._put(outgoing, below, name, pages.get(name, _SUPERSEDED))
        self._put(outgoing, conversation, _FIRST, rendered.first)
        return rendered.whole

    def _put(self, outgoing: OutgoingMessage, conversation: str, name: str, activity: Json) -> None:
        if _is_there(outgoing, name, activity):
            return
        self._tenant.wait_for_turn(conversation)
        if not (name in outgoing.notes and self._update(conversation, outgoing.notes[name], activity)):
            outgoing.note({name: self._teams.send(conversation, activity)})
        message = outgoing.message
        if message.private_to and not message.conversation.direct and "attachments" in activity:
            self._tenant.note_origin(conversation, outgoing.notes[name], message.conversation)
        outgoing.note({f"{name}-shows": _fingerprint(activity)})

    def _update(self, conversation: str, id: str, activity: Json) -> bool:
        """Edit a message in place. Return false if it has been deleted."""
        try:
            self._teams.update(conversation, id, activity)
        except TeamsRefused as refused:
            if refused.status == 404:
                return False
            raise
        return True


def _is_there(outgoing: OutgoingMessage, name: str, activity: Json) -> bool:
    return outgoing.notes.get(f"{name}-shows") == _fingerprint(activity)


def _fingerprint(activity: Json) -> str:
    return stable_id(orjson.dumps(activity).decode())

"""Telling people that a message to a channel was withheld, which cannot be said in that channel.

listeners:CONVERSATION          set: the ids of the people who expect messages there
withheld-told:CHANNEL:PERSON    exists while that person need not be told the same again
"""

from typing import cast

from core.outbox import RETENTION, Message
from core.reply import Reply, paragraph
from core.request import Conversation, Request, Sender, stable_id
from core.store import Commands, Effect, Store

TELL_AGAIN_AFTER = 24 * 3600

_FOR_ANYONE = "refusal-"


def expecting(store: Store, conversation: Conversation, person: Sender) -> Commands:
    """Return the effect that has this person told if a message to the conversation is withheld."""
    if conversation.direct or person.outsider:
        return Commands()
    key = store.key("listeners", conversation.key)
    return Commands(("SADD", key, person.id), ("EXPIRE", key, RETENTION))


def refusal_for_anyone(request: Request, reply: Reply) -> Message:
    """Return an edge's own refusal of a request. It holds nothing from a cluster, so no channel is denied it."""
    return Message(conversation=request.conversation, reply=reply, slot=f"{_FOR_ANYONE}{request.id}")


def is_for_anyone(message: Message) -> bool:
    return message.slot.startswith(_FOR_ANYONE)


def notices(store: Store, conversation: Conversation, reason: str) -> list[Effect]:
    """Return a direct message, without the withheld content, for each listener who has not had this reason lately."""
    place = f"#{conversation.channel_name}" if conversation.channel_name else conversation.channel
    meanwhile = paragraph("Your schedules and watches there keep running, but what is withheld is not sent later.")
    reply = Reply(tone="stopped", headline=f"I withheld a message to {place}", parts=(paragraph(reason), meanwhile))
    effects: list[Effect] = []
    for person in map(bytes.decode, cast(set[bytes], store.redis.smembers(store.key("listeners", conversation.key)))):
        told = store.key("withheld-told", conversation.channel_key, person)
        if store.redis.get(told) != stable_id(reason).encode():
            direct = Conversation(platform=conversation.platform, channel=person, direct=True)
            mark = Commands(("SET", told, stable_id(reason), "EX", TELL_AGAIN_AFTER))
            effects += [Message(conversation=direct, reply=reply), mark]
    return effects

"""Masks what was parsed from a message, and derives the copy of it that is stored and shown."""

from core.reply import Reply
from core.request import Decision, Request, TypedMessage
from core.runtime import Runtime
from core.tool_call import Calls


class MessageMasker:  # TRANSITION: the edge still masks on arrival, so this does nothing yet
    def __init__(self, runtime: Runtime, request: Request) -> None:
        self._runtime, self._request = runtime, request

    def unsealed(self) -> TypedMessage:
        """Return the message as it was typed."""
        return TypedMessage(self._request.text, self._request.files, self._request.addressed)

    def calls(self, calls: Calls) -> Calls:
        """Return the calls with their secret values held in the vault."""
        return calls

    def decision(self, decision: Decision) -> Decision:
        """Return a typed decision with any secret in its reason masked."""
        return decision

    def reply(self, reply: Reply) -> Reply:
        """Return a reply that may quote the message, as an error or a question does, with its secrets masked."""
        return reply

    def shown(self, request: Request, message: TypedMessage) -> Request:
        """Return the request with the masked copy of the message, for the audit log, the model and the card."""
        return request.model_copy(update={"text": message.text, "addressed": message.addressed})

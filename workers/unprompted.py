"""Work that nobody is asking for just now: whose rights it has, and how it speaks."""

from agents.memory import inbox
from agents.turn import Turn
from core.access import Access, posting_access
from core.audit import Entry, audited
from core.config import Config, Posting
from core.outbox import Message
from core.reply import Reply
from core.request import Conversation, Request, Sender, stable_id
from core.runtime import Runtime
from core.store import Effect
from core.withholding import expecting
from tool_store.context import Context


def channel_of(posting: Posting) -> Conversation:
    return Conversation(platform="slack" if posting.slack else "teams", channel=posting.slack or posting.teams or "")


def reading_context(runtime: Runtime, sender: Sender, where: Conversation, access: Access, text: str = "") -> Context:
    """It cannot draft a plan."""
    request = Request(id=stable_id(sender.key, where.key), sender=sender, conversation=where, text=text)
    return Context(runtime, request, access, read_only=True)


def posting_context(runtime: Runtime, config: Config, name: str, posting: Posting, text: str = "") -> Context:
    where = channel_of(posting)
    sender = Sender(platform=where.platform, id=name, name=name, outsider="bot")
    return reading_context(runtime, sender, where, posting_access(config, name, posting), text).at(posting.cluster)


def announced(
    runtime: Runtime, where: Conversation, reply: Reply, source: str, owner: Sender | None = None
) -> list[Effect]:
    """Posts the reply, and notes it for the audit log, for a summary of the thread and for a model that joins it.

    The `owner` is told if the edge withholds it.
    """
    causes = [f"{each.kind} {each.name}: {each.cause}" for each in reply.findings[:5]]
    summary = "\n".join([f"{source}: {reply.headline or reply.as_text().partition(chr(10))[0]}", *causes])
    entry = Entry(event="answer", state=reply.status, summary=summary, conversation=where)
    effects: list[Effect] = [Message(conversation=where, reply=reply), audited(runtime, entry)]
    if runtime.settings.model and where.thread:
        sender = Sender(platform=where.platform, id=source, name=source, outsider="bot")
        effects.append(inbox.Entry.of(Request(id=source, sender=sender, conversation=where), Turn(reply)))
    return [*effects, *([expecting(runtime.store, where, owner)] if owner else [])]

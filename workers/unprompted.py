"""Posts that nobody asked for just now: those of schedules, watches and alerts."""

from agents.thread import noted_post
from core.audit import Entry, audited
from core.outbox import Message
from core.reply import Reply
from core.request import Conversation, Sender
from core.runtime import Runtime
from core.store import Effect
from core.withholding import expecting


def announced(
    runtime: Runtime, where: Conversation, reply: Reply, source: str, owner: Sender | None = None
) -> list[Effect]:
    """Return the effects that post the reply and note it. The `owner` is told if the edge withholds it."""
    listener = [expecting(runtime.store, where, owner)] if owner else []
    return [Message(conversation=where, reply=reply), *noted(runtime, where, reply, source), *listener]


def noted(runtime: Runtime, where: Conversation, reply: Reply, source: str) -> list[Effect]:
    """Return the effects that note a post in the audit log, and for a model that joins its thread."""
    causes = [f"{each.kind} {each.name}: {each.cause}" for each in reply.findings[:5]]
    summary = "\n".join([f"{source}: {reply.headline or reply.as_text().partition(chr(10))[0]}", *causes])
    entry = audited(runtime, Entry(event="answer", state=reply.status, summary=summary, conversation=where))
    for_the_model = runtime.settings.model and where.thread
    return [entry, noted_post(runtime.store, where, source, reply)] if for_the_model else [entry]

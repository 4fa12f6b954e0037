"""Work that nobody is asking for just now: whose rights it has, and what a stored sentence means."""

from dataclasses import replace

from agents.parsing.candidate import Resolution
from agents.thread import Thread
from core.access import posting_access, resolve_access
from core.config import Config, Posting
from core.errors import Refusal
from core.request import Conversation, Request, Sender, TypedMessage, stable_id
from core.runtime import Runtime
from tool_store.channel_records import channel_of
from tool_store.context import Context


def context_as(runtime: Runtime, sender: Sender, where: Conversation) -> Context:
    """Return a read-only context with a person's rights as they are now. Raises a `Refusal` if they have none there."""
    return Context(runtime, _request(sender, where), resolve_access(runtime, sender, where), read_only=True)


def posting_context(runtime: Runtime, config: Config, name: str, posting: Posting) -> Context:
    """Return a read-only context with the identity of a schedule or an alert route in the config."""
    where = channel_of(posting)
    request = _request(Sender(platform=where.platform, id=name, name=name, outsider="bot"), where)
    return Context(runtime, request, posting_access(config, name, posting), posting.cluster, read_only=True)


def resolve_sentence(context: Context, sentence: str) -> Resolution:
    """Resolve a sentence as a message in an empty thread. Run its calls in a read-only context."""
    from agents.resolver.resolving import resolve  # a watch has no use for the parsers

    request = context.request.but(text=sentence, quoted="")
    resolution = resolve(replace(context, request=request, read_only=True), Thread(), TypedMessage(sentence))
    if not (resolution and resolution.calls):
        raise Refusal(
            f'Only a digest or a command that reads the cluster can be scheduled, and I do not know "{sentence}" as '
            "one. Try it by itself first: it has to work with no model."
        )
    return resolution


def _request(sender: Sender, where: Conversation) -> Request:
    return Request(id=stable_id(sender.key, where.key), sender=sender, conversation=where)

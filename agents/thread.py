"""What a thread has settled on: its cluster, its namespace, and what "it" refers to."""

from cluster.operations import Target
from core.access import resolve_access
from core.request import Request
from core.runtime import Runtime
from core.values import Value
from tool_store.context import Context

RETENTION = 7 * 24 * 3600


class ThreadState(Value):
    cluster: str | None = None
    namespace: str | None = None
    subject: Target | None = None
    subject_cluster: str | None = None


def recall(runtime: Runtime, request: Request) -> ThreadState:
    stored = runtime.store.redis.get(runtime.store.key("thread", request.conversation.key))
    return ThreadState.model_validate_json(stored) if stored else ThreadState()


def note(runtime: Runtime, request: Request, state: ThreadState) -> None:
    runtime.store.redis.set(
        runtime.store.key("thread", request.conversation.key), state.model_dump_json(), ex=RETENTION
    )


def context_for(runtime: Runtime, request: Request) -> Context:
    """Raises a `Refusal` for a person or a channel that the config does not know."""
    access, state = resolve_access(runtime, request.sender, request.conversation), recall(runtime, request)
    cluster = request.cluster or state.cluster or request.default_cluster
    return Context(runtime, request, access, cluster, request.namespace or state.namespace)

"""One turn, from a request to what the worker stores."""

import logging
from contextlib import suppress
from typing import get_args

from redis import RedisError

from agents.models.calling import Models
from agents.models.failures import Halt, Stopped
from agents.models.providers import Role, choose
from agents.models.schemas import schema_of
from agents.models.warming import preload
from agents.supervisor.checkpoints import RedisCheckpoints
from agents.supervisor.controls import CONTROLS
from agents.supervisor.graph import GraphState, graph
from agents.supervisor.replies import proposed, reply_for
from agents.supervisor.work import Progress, Work
from agents.turn import Turn
from core.errors import KubehandError
from core.model_turns import stopped_by
from core.reply import Reply
from core.runtime import Runtime
from tool_store.catalogue import built_in_tools
from tool_store.context import Context

_QUIET = 10 * 60  # seconds for which people talking among themselves are not told again that the model is failing

log = logging.getLogger(__name__)


def converse(context: Context, progress: Progress = lambda *_: None) -> Turn:
    runtime, request = context.runtime, context.request

    def check() -> None:
        if who := stopped_by(runtime.store, request):
            raise Stopped(f"Stopped by {who}.")

    work = Work(context, Models(runtime, request.id, check), progress)
    try:
        _run(work)
    except RedisError:
        raise
    except KubehandError as error:
        work.ending = error
    except Exception:  # what was found, and what it cost, are still worth reporting
        log.exception("Request %s failed.", request.id)
        work.ending = Halt(f"I hit a bug and could not finish; the worker's log has it under request {request.id}.")
    reply = None if _is_better_unsaid(work) else reply_for(work)
    budget = work.models.budget
    spent = {"model_calls": budget.steps, "model_tokens": budget.tokens}
    return Turn((reply or Reply()).model_copy(update=spent), proposed(work))


def warm_up(runtime: Runtime) -> None:
    """Does, in a worker that has yet to fork, what every turn would otherwise do first."""
    graph()
    for shape in (*CONTROLS.values(), *(tool.arguments for tool in built_in_tools().values())):
        schema_of(shape)
    for role in get_args(Role):
        with suppress(Halt):  # the first request reports it
            if choice := choose(runtime.settings, role):
                preload(choice.provider)


def _run(work: Work) -> None:
    runtime, request = work.context.runtime, work.context.request
    graph().copy({"checkpointer": RedisCheckpoints(runtime.store)}).invoke(
        GraphState(request=request.id),
        {
            "configurable": {"thread_id": request.conversation.key},
            "recursion_limit": 2 * runtime.settings.request_steps + 10,  # the budget ends a turn first
        },
        context=work,
        durability="exit",
    )


def _is_better_unsaid(work: Work) -> bool:
    store, request = work.context.runtime.store, work.context.request
    if request.addressed or work.clusters or not isinstance(work.ending, Halt):
        return False
    told = store.key("model-trouble", request.conversation.key)
    return isinstance(work.ending, Stopped) or not store.redis.set(told, 1, nx=True, ex=_QUIET)

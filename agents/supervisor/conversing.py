"""One turn, from a request to what the worker stores."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from typing import get_args

from redis import RedisError

from agents.models.calling import Models
from agents.models.failures import Halt, Stopped
from agents.models.providers import Role, choose
from agents.models.schemas import schema_of
from agents.models.warming import preload
from agents.supervisor.controls import CONTROLS
from agents.supervisor.graph import GraphState, graph
from agents.supervisor.replies import proposed, reply_for
from agents.supervisor.work import Progress, Work
from agents.thread import Thread
from agents.turn import Turn
from core.errors import KubehandError
from core.model_turns import stopped_by
from core.reply import Reply
from core.runtime import Runtime
from tool_store.catalogue import built_in_tools
from tool_store.context import Context

_QUIET = 10 * 60  # seconds for which people talking among themselves are not told again that the model is failing

log = logging.getLogger(__name__)


def converse(context: Context, thread: Thread, progress: Progress, without_model: Callable[[Context], Turn]) -> Turn:
    """Answer a request with the model. It changes `thread`, which the caller commits together with the reply."""
    runtime, request = context.runtime, context.request

    def check() -> None:
        if who := stopped_by(runtime.store, request):
            raise Stopped(f"Stopped by {who}.")

    work = Work(context, thread, Models(runtime, request.id, check), progress, without_model)
    try:
        limit = 2 * runtime.settings.request_steps + 10  # the budget ends a turn first
        graph().invoke(GraphState(), {"recursion_limit": limit}, context=work)
    except RedisError:
        raise
    except KubehandError as error:
        work.ending = error
    except Exception:  # what was found, and what it cost, are still worth reporting
        log.exception("Request %s failed.", request.id)
        work.ending = Halt(f"I hit a bug and could not finish; the worker's log has it under request {request.id}.")
    reply = None if _keeps_failure_quiet(work) else reply_for(work)
    budget = work.models.budget
    spent = {"model_calls": budget.steps, "model_tokens": budget.tokens}
    turn = Turn((reply or Reply()).model_copy(update=spent), proposed(work))
    thread.remember(request.sender, turn)
    return turn


def warm_up(runtime: Runtime) -> None:
    """Does, in a worker that has yet to fork, what every turn would otherwise do first."""
    graph()
    for shape in (*CONTROLS.values(), *(tool.arguments for tool in built_in_tools().values())):
        schema_of(shape)
    for role in get_args(Role):
        with suppress(Halt):  # the first request reports it
            if choice := choose(runtime.settings, role):
                preload(choice.provider)


def _keeps_failure_quiet(work: Work) -> bool:
    """Return whether to say nothing of a failure. People who talk among themselves are told once in a while."""
    if work.context.request.addressed or work.clusters or not isinstance(work.ending, Halt):
        return False
    if isinstance(work.ending, Stopped) or time.time() < work.thread.model_failure_told + _QUIET:
        return True
    work.thread.model_failure_told = time.time()
    return False

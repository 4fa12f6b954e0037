"""Carries out the calls of one model step: reads side by side, changes one by one into the draft."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import orjson
from langchain_core.messages import ToolCall, ToolMessage
from redis import RedisError

from agents.memory.incidents import note_problems, with_past_fixes
from agents.models.failures import Halt, ModelFailure
from agents.models.waiting import together
from agents.specialists import SPECIALISTS, Specialist
from agents.supervisor import controls
from agents.supervisor.clusters import WhichCluster, require_chosen
from agents.supervisor.drafting import Draft
from agents.supervisor.toolbox import BadCall, arguments_for, result_text
from agents.supervisor.work import Work
from cluster.credentials import cluster_names
from cluster.errors import NotFound
from core.errors import KubehandError, Refusal
from core.reply import Reply
from core.values import Value
from core.wording import series, shorten
from tool_store.catalogue import built_in_tools
from tool_store.context import Context
from tool_store.result import Result
from tool_store.tool import Proposal, Tool

T = TypeVar("T")

MAX_CALLS = 12  # in one step
MAX_REPAIRS = 3
MAX_SLIPS = 3

# How a call reads in the progress message and the footer, where that is not its name.
_SOURCES = {"get": "", "describe": "", "diagnose": "diagnosis", "explain": "schema", "security": "security review"}

log = logging.getLogger(__name__)


class _Repeated(BadCall):
    pass


@dataclass
class _Call:
    tool: Tool[Any]
    arguments: Value
    context: Context

    def run(self) -> Reply | Proposal | KubehandError:
        outcome = _attempt(partial(self.tool.run, self.context, self.arguments))
        return outcome.render() if isinstance(outcome, Result) else outcome  # TRANSITION: keep the result

    def __str__(self) -> str:
        given = self.arguments.model_dump(exclude_defaults=True)
        about = [*(given.get(key, "") for key in ("kind", "name", "path")), series(given.get("names", ()), most=2)]
        place = f"in {given['namespace']}" if given.get("namespace", "*") != "*" else ""
        words = [_SOURCES.get(self.tool.name, self.tool.name.replace("_", " ")), *map(str, about), place]
        cluster = f" on {self.context.cluster}" if len(cluster_names(self.context.access)) > 1 else ""
        return shorten(" ".join(" ".join(words).replace("·", " ").split()), 70) + cluster


class ModelStep:
    def __init__(self, work: Work, engaged: Sequence[Specialist], named_clusters: Sequence[str]) -> None:
        self._work, self._named_clusters = work, named_clusters
        self.engaged, self._is_first = list(engaged), work.models.budget.steps <= 1

    def run(self, calls: Sequence[ToolCall]) -> list[ToolMessage]:
        """Every call gets a result, whatever happens: providers reject a transcript in which one has none."""
        results: dict[int, str | KubehandError] = {}
        try:
            self._run(calls, results)
        except (Halt, WhichCluster) as error:
            self._work.ending = error
        messages = []
        for index, call in enumerate(calls):
            result = results.get(index, "Not run.")
            failed = isinstance(result, KubehandError)
            text = "\n".join([f"Error: {result}", *getattr(result, "__notes__", ())]) if failed else str(result)
            text = shorten(text, 2 * self._work.room_for_result)
            messages.append(ToolMessage(text, tool_call_id=call["id"], status="error" if failed else "success"))
        return messages

    def _run(self, calls: Sequence[ToolCall], results: dict[int, str | KubehandError]) -> None:
        work, ready = self._work, {}
        for index, call in enumerate(calls):
            too_many = BadCall(f"Make at most {MAX_CALLS} calls at a time.")
            prepared = _attempt(partial(self._prepare, call)) if index < MAX_CALLS else too_many
            if isinstance(prepared, _Call):
                ready[index] = prepared
            else:
                results[index] = prepared
        if isinstance(work.ending, controls.StaySilent) and (ready or work.draft.plan):
            work.ending = None if ready else ""  # having no more to say is not a reason to drop a change
        if work.ending is not None:
            return
        if ready:
            work.progress(series([*dict.fromkeys(map(str, ready.values()))], most=3), work.diagnosis)
        outcomes = together([call.run for call in ready.values()], work.models.check)
        changes = []
        for (index, made), outcome in zip(ready.items(), outcomes, strict=True):
            results[index] = self._take(made, outcome)
            changes += [index] if made.tool.mark == "propose" and not isinstance(outcome, Reply) else []
        # A change that failed may be sound once the plan holds what it needs, and repairs have their own limit.
        work.calls -= {_signature(calls[index]) for index in changes if isinstance(results[index], KubehandError)}
        if drafted := [index for index in changes if isinstance(results[index], str)]:
            results[drafted[-1]] = f"{results[drafted[-1]]}\n{work.draft.review()}"
        self._judge([*results.values()], [results[index] for index in changes])

    def _prepare(self, call: ToolCall) -> _Call | str:
        work, name, given = self._work, call["name"], dict(call["args"])
        if name in controls.CONTROLS:
            return self._steer(arguments_for(controls.CONTROLS[name], given))
        if (signature := _signature(call)) in work.calls:
            raise _Repeated("You have made this very call already, and its result is above.")
        work.calls.add(signature)
        tool = work.toolbox.find(name, self.engaged)
        cluster = str(given.pop("cluster", None) or "") or None
        arguments, context = arguments_for(tool.arguments, given, work.room_for_result), work.on(cluster)
        if tool.mark == "propose":
            require_chosen(work.context, context.cluster, self._named_clusters)
        return _Call(tool, arguments, context)

    def _steer(self, control: Value) -> str:
        work = self._work
        if isinstance(control, controls.Engage):
            chosen = [specialist for specialist in SPECIALISTS if specialist.name in control.specialists]
            if not len(set(control.specialists)) == len(chosen) <= controls.MAX_ENGAGED:
                names = ", ".join(specialist.name for specialist in SPECIALISTS)
                raise BadCall(f"Choose up to {controls.MAX_ENGAGED} of: {names}.")
            if chosen == self.engaged and not self._is_first:
                raise _Repeated("They are engaged already; use their tools.")
            self.engaged = chosen
            return "Engaged. Their tools are now yours."
        if isinstance(control, controls.Ask | controls.Decline | controls.StaySilent):
            work.ending = control
            dropped = work.draft.plan and not isinstance(control, controls.StaySilent)
            return "Noted. The draft was dropped." if dropped else "Noted."
        work.draft, work.rejected = Draft(), None
        work.calls.clear()
        return "The draft is empty."

    def _take(self, call: _Call, outcome: Reply | Proposal | KubehandError) -> str | KubehandError:
        work = self._work
        if isinstance(outcome, KubehandError):
            work.looked_at += [f"{call} (not found)"] if isinstance(outcome, NotFound) else []
            return outcome
        if isinstance(outcome, Proposal):
            work.models.check()
            work.buttons += outcome.buttons
            work.looked_at += [] if call.tool.name in built_in_tools() else ["objects, through a generated tool"]
            return _attempt(partial(work.draft.add, call.context, outcome))
        if call.tool.name == "diagnose":
            store, conversation = call.context.runtime.store, call.context.request.conversation
            outcome = outcome.model_copy(update={"cluster": call.context.cluster})
            note_problems(work.thread, outcome)
            outcome = with_past_fixes(store, conversation, outcome, causes=call.context.access.scope.logs)
            if outcome.findings or work.diagnosis is None:
                work.diagnosis = outcome
                work.progress("looking further", outcome)
        if call.tool.name not in built_in_tools():
            work.buttons += outcome.buttons
        work.read.append(outcome)
        work.looked_at.append(str(call) if call.tool.name in built_in_tools() else outcome.headline or str(call))
        return result_text(outcome, work.room_for_result)

    def _judge(self, results: Sequence[str | KubehandError], changes: Sequence[str | KubehandError]) -> None:
        """Ends a turn that is going nowhere."""
        work = self._work
        if changes:
            work.rejected = next((each for each in changes if isinstance(each, KubehandError)), None)
            work.repairs += work.rejected is not None
            if work.rejected and work.repairs > MAX_REPAIRS:
                gave_up = f"I could not draft that in {work.repairs} tries. {work.rejected}"
                work.ending = Refusal(gave_up) if isinstance(work.rejected, Refusal) else KubehandError(gave_up)
        work.repeats += all(isinstance(each, _Repeated) for each in results)
        work.slips = work.slips + 1 if all(isinstance(each, BadCall) for each in results) else 0
        if work.slips >= MAX_SLIPS:
            raise ModelFailure(f"{work.models.current.name} kept making calls that I could not use; try other words.")


def _signature(call: ToolCall) -> bytes:
    return orjson.dumps([call["name"], call["args"]], option=orjson.OPT_SORT_KEYS)


def _attempt(job: Callable[[], T]) -> T | KubehandError:
    """A failure is returned, for the model to read. A bug in one tool need not cost the whole answer."""
    try:
        return job()
    except (Halt, WhichCluster, RedisError):
        raise
    except KubehandError as error:
        return error
    except Exception:
        log.exception("A tool that a model called has failed.")
        return KubehandError("That hit a bug in Kubehand, which is in the worker's log.")

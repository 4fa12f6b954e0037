"""The state machine. A question or a plan ends the turn, so nothing waits in an interrupt and nothing is resumed.

    listen ─ supervisor ─ act ─┬─ specialists ─ act ─ …
                 │             └─ supervisor …
                 └ close

Its state is the thread's memory, checkpointed once at the end of each turn.
"""

from functools import cache
from typing import Any, TypedDict, cast

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage
from langgraph.graph import START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.runtime import Runtime
from langgraph.types import Command

from agents.memory import inbox
from agents.models.failures import Halt, ModelFailure, TooLong
from agents.models.messages import size
from agents.specialists import SPECIALISTS, Specialist
from agents.supervisor import catching_up, prompts, transcript
from agents.supervisor.acting import ModelStep
from agents.supervisor.clusters import named_in
from agents.supervisor.replies import for_transcript, proposed
from agents.supervisor.work import Work
from core.errors import Refusal
from core.wording import shorten

_MAX_SQUEEZES = 2


class GraphState(TypedDict, total=False):
    request: str  # the id of the latest
    messages: list[BaseMessage]
    speaker: str  # whose permissions the tool results in `messages` were read with
    asked: str  # the start of what the speaker last asked for
    specialists: list[str]
    inbox_position: str
    plans: dict[str, str]  # id -> the state in which the model last heard of it
    clusters: list[str]  # that people have named


def listen(thread: GraphState, runtime: Runtime[Work]) -> Command[str]:
    work = runtime.context
    context, request = work.context, work.context.request
    if len(said := catching_up.spoken(context)) > work.room * 2 // 3:
        work.ending = Refusal(f"That is more than the model can read at once ({work.room * 2 // 3:,} characters).")
        return Command()
    earlier, position = transcript.turns(thread.get("messages", [])), thread.get("inbox_position", inbox.START)
    if earlier and earlier[-1][0].id == request.id:  # its worker died before the reply was stored
        position = earlier.pop()[0].response_metadata["inbox_position"]
    # What one person's permissions read, and the reply left out, is not for the next person to ask about.
    same = thread.get("speaker") == request.sender.key
    earlier = [
        turn if same and turn[-1] == transcript.in_public(turn)[-1] else transcript.in_public(turn) for turn in earlier
    ]
    entries, reached = inbox.unread(context.runtime.store, request.conversation, position)
    if request.follows:  # nobody has asked about what others typed meanwhile, so it waits until someone does
        entries, reached = [], position
    plans = dict.fromkeys(filter(None, [*(entry.plan for entry in entries), request.follows]), "")
    news, told = catching_up.plan_news(context, thread.get("plans", {}) | plans)
    briefing = catching_up.briefing(context, entries, news, is_first=not earlier)
    opening = transcript.opening(request.id, briefing, said, position)
    named = named_in(context, "\n".join([request.cluster or "", request.text, *(entry.text for entry in entries)]))
    work.answering = thread.get("asked", "") if same and request.calls else ""
    update = GraphState(
        asked=work.answering or shorten(request.text.partition("\n")[0], 200),
        messages=[*transcript.compacted(earlier, work.room_for_history), opening],
        speaker=request.sender.key,
        inbox_position=reached,
        plans=told,
        clusters=sorted({*thread.get("clusters", []), *named}),
    )
    return Command(update=update, goto=_thinker(_engaged(thread)))


def think(thread: GraphState, runtime: Runtime[Work]) -> Command[str]:
    """One model call, as the supervisor or as the specialists that it engaged."""
    work, messages = runtime.context, thread["messages"]
    last = work.must_answer or work.models.budget.nearly_spent
    try:
        messages, reply = _call_model(work, messages, _engaged(thread), last)
        if not reply.tool_calls:
            work.ending = reply.text
        elif not work.must_answer:
            return Command(update=GraphState(messages=[*messages, reply]), goto="act")
        elif work.draft.plan and not work.rejected:
            work.ending = ""  # it has nothing to add to its draft, and only does not know how to stop
        else:
            raise ModelFailure(f"{work.models.current.name} kept repeating itself, so I stopped it.")
    except Halt as halt:
        work.ending = halt
    return Command(update=GraphState(messages=messages), goto="close")


def act(thread: GraphState, runtime: Runtime[Work]) -> Command[str]:
    work, messages = runtime.context, thread["messages"]
    step = ModelStep(work, _engaged(thread), thread["clusters"])
    results = step.run(cast(AIMessage, messages[-1]).tool_calls)
    update = GraphState(messages=[*messages, *results], specialists=[specialist.name for specialist in step.engaged])
    return Command(update=update, goto=_thinker(step.engaged) if work.ending is None else "close")


def close(thread: GraphState, runtime: Runtime[Work]) -> GraphState:
    work = runtime.context
    plans = thread["plans"] | ({plan.id: ""} if (plan := proposed(work)) else {})
    return GraphState(messages=[*thread["messages"], AIMessage(for_transcript(work))], plans=plans)


@cache
def graph() -> CompiledStateGraph[GraphState, Work, GraphState, GraphState]:
    """With no checkpointer, so that a worker can compile it before it forks."""
    builder: StateGraph[GraphState, Work, Any, Any] = StateGraph(GraphState, context_schema=Work)
    for name, node in {"listen": listen, "supervisor": think, "specialists": think, "act": act, "close": close}.items():
        builder.add_node(name, cast(Any, node))
    return builder.add_edge(START, "listen").compile()


def _call_model(
    work: Work, messages: list[BaseMessage], engaged: list[Specialist], last: bool
) -> tuple[list[BaseMessage], AIMessage]:
    system, tools = prompts.system(work.context, engaged), work.toolbox.specs(engaged)
    urging, room, squeezes = [HumanMessage(prompts.ANSWER_NOW)] if last else [], work.room, 0
    while True:
        fitting = transcript.squeezed(messages, room)
        try:
            return fitting, work.models.chat([system, *fitting, *urging], tools, must_answer=last)
        except TooLong:
            room, squeezes = size(fitting) // 2, squeezes + 1
            if squeezes > _MAX_SQUEEZES or size(transcript.squeezed(messages, room)) >= size(fitting):
                raise


def _engaged(thread: GraphState) -> list[Specialist]:
    return [specialist for specialist in SPECIALISTS if specialist.name in thread.get("specialists", ())]


def _thinker(engaged: list[Specialist]) -> str:
    return "specialists" if engaged else "supervisor"

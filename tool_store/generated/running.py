"""Runs a saved tool for someone, and says that the answer came from generated code."""

from collections.abc import Mapping
from typing import Any, cast

from cluster.quantities import format_cpu, format_memory
from core.errors import KubehandError, Refusal
from core.reply import Button, Reply, paragraph
from core.values import Value
from core.wording import count, duration, shorten
from tool_store.context import Context
from tool_store.generated.changes import operations_for
from tool_store.generated.definition import SHORT_DIGEST, Column, Contract, Scalar
from tool_store.generated.host_calls import LiveCluster, RunOutcome, execute
from tool_store.generated.registry import SHARED, Registry, Saved
from tool_store.generated.sandbox import Fault, TooWide, open_sandbox
from tool_store.read.layout import columns, listing
from tool_store.read.selection import require_namespace
from tool_store.tool import Proposal, Tool

MAX_OFFERED = 3
MAX_CELL_LENGTH = 200
ROOM = 200_000
ROOM_FOR_MODEL = 6_500
THREAD_RETENTION = 24 * 3600


def run_saved(context: Context, saved: Saved, given: Mapping[str, Scalar], for_model: bool = False) -> Reply | Proposal:
    if saved.record.disabled:
        raise Refusal(f"{saved} is disabled: {saved.record.disabled}. `enable tool {saved.name}` brings it back.")
    definition, given = saved.definition, placed(context, saved.definition.contract, given)
    try:
        with open_sandbox() as sandbox:
            outcome = execute(sandbox, definition.contract, definition.source, given, LiveCluster(context.reader))
        return conclude(context, saved, given, outcome, for_model)
    except TooWide as fault:
        raise KubehandError(f"The generated tool {saved} was stopped. {fault}\nTry it on less at a time.") from None
    except Fault as fault:
        disabled = Registry(context.runtime, context.request).count_run(saved, failed=True)
        after = "It keeps failing, so I have disabled it." if disabled else f"`show tool {saved.name}` has its source."
        raise KubehandError(f"The generated tool {saved} failed. {fault}\n{after}") from None


def placed(context: Context, contract: Contract, given: Mapping[str, Scalar]) -> dict[str, Scalar]:
    """A namespace that is not given is the one that the message, thread or channel has."""
    takes_one = any(each.name == "namespace" for each in contract.parameters)
    usual = {"namespace": context.namespace} if takes_one and context.namespace and not given.get("namespace") else {}
    return {**given, **usual}


def conclude(
    context: Context, saved: Saved, given: Mapping[str, Scalar], outcome: RunOutcome, for_model: bool
) -> Reply | Proposal:
    """Counts the run. A plan holds plain operations, so approving it never runs the code again."""
    contract = saved.definition.contract
    complete = contract.completed(given)
    require_namespace(context.reader, str(complete.get("namespace", "")).strip())
    operations = operations_for(context, outcome.changes)
    Registry(context.runtime, context.request).count_run(saved)
    context.runtime.store.redis.set(_thread_key(context), saved.name, ex=THREAD_RETENTION)
    digest = saved.definition.digest[:SHORT_DIGEST]
    source = Button(label=f"Source of {saved.name}", action=f"show tool {saved.name} {digest}")
    used = " ".join(
        f"{name}={'*' if (name, value) == ('namespace', '') else value}" for name, value in complete.items()
    )
    shared = ", shared" if saved.scope == SHARED else ""
    origin = f"generated code ({saved}{shared}{', ' if used else ''}{shorten(used, 300)})"
    if operations:
        return Proposal(operations, (f"Worked out by {origin}, from {count(outcome.objects, 'object')}.",), (source,))
    rows = [[_cell(column, row[column.name]) for column in contract.columns] for row in outcome.rows]
    table = columns([[column.name.upper() for column in contract.columns], *rows])
    nothing = paragraph("Nothing needs changing." if contract.proposes else "Nothing matches.")
    room = ROOM_FOR_MODEL if for_model else ROOM
    found = listing(table, room, "Narrow it with the tool's parameters.") if rows else (nothing,)
    return Reply(
        headline=context.headline(f"generated tool {saved}"),
        parts=(*found, *([paragraph(f"What it does: {shorten(contract.behaviour, 700)}")] if for_model else [])),
        buttons=(source,),
        footer=(f"{count(len(rows), 'row')} from {origin} · read {count(outcome.objects, 'object')}",),
    )


def offered(context: Context) -> list[Tool[Any]]:
    """For a model: the tool that this thread last ran, which "and in staging?" is about, then those that fit best."""
    registry = Registry(context.runtime, context.request)
    last = cast(bytes | None, context.runtime.store.redis.get(_thread_key(context)))
    found = [*registry.usable([last.decode()] if last else []), *registry.search(context.request.text, MAX_OFFERED)]
    return [_as_tool(saved) for saved in {each.name: each for each in found}.values()][:MAX_OFFERED]


def _as_tool(saved: Saved) -> Tool[Any]:
    """The prefix keeps a saved tool from passing for a built-in one."""

    def run(context: Context, arguments: Value) -> Reply | Proposal:
        current = Registry(context.runtime, context.request).get(saved.name)  # it may have been disabled since
        return run_saved(context, current, arguments.model_dump(exclude_none=True), for_model=True)

    contract = saved.definition.contract
    return Tool(
        f"saved_{saved.name}",
        saved.definition.description,
        contract.arguments_shape(),
        "propose" if contract.proposes else "read",
        run,
    )


def _thread_key(context: Context) -> str:
    return context.runtime.store.key("thread-tool", context.request.conversation.key)


def _cell(column: Column, value: Any) -> str:
    if value is None or value == "":
        return "-"
    if isinstance(value, str):
        return "".join(each if each.isprintable() else " " for each in shorten(value, MAX_CELL_LENGTH))
    if isinstance(value, bool):
        return "yes" if value else "no"
    if column.type in ("cores", "bytes", "seconds") and abs(value) < 1e30:
        shown = {"cores": format_cpu, "bytes": format_memory, "seconds": duration}[column.type](abs(value))
        return f"-{shown}" if value < 0 else shown
    return f"{value:.0f}" if 1e5 <= abs(value) < 1e30 else f"{value:.6g}"

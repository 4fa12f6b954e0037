"""Runs a message's commands: reads are answered in order, and all the changes become one plan."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from pydantic import ValidationError

from agents.parsing.kubectl.chat_text import script_of
from agents.parsing.kubectl.command import Command
from agents.parsing.kubectl.flags import dashed
from agents.parsing.kubectl.pipes import piped
from agents.transition import note_subject
from agents.turn import Turn, perform
from cluster.errors import NotFound
from cluster.names import AmbiguousName
from cluster.operations import Apply, Create
from core.errors import KubehandError, Question, Refusal
from core.ref import Ref
from core.reply import Listing, Reply, code, joined, paragraph, say
from core.request import on_cluster
from core.tool_call import ToolCall
from core.values import Json
from core.wording import series
from core.yaml_text import dump
from tool_store.catalogue import run as run_tool
from tool_store.context import Context
from tool_store.read.formats import formatted
from tool_store.read.selection import wanted
from tool_store.tool import Proposal


def run(context: Context, commands: Sequence[Command]) -> Turn:
    if asking := next((command for command in commands if command.on("help")), None):
        return Turn(_help(asking))
    try:
        return _run(context, commands)
    except NotFound as error:
        if not any(command.verb.name.startswith(("create", "apply", "run")) for command in commands[:-1]):
            raise
        raise NotFound(f"{error} If an earlier line creates it, send this one once that has run.", 404) from None
    except AmbiguousName as question:
        if len(commands) > 1:
            raise
        script = script_of(context.request.text).removeprefix("$ ")
        again = {
            name: on_cluster(commands[0].context.cluster, f"kubectl -n {name} {script}")
            for name in question.namespaces[:8]
        }
        raise Question(str(question), again) from None


def _run(context: Context, commands: Sequence[Command]) -> Turn:
    replies: list[Reply] = []
    changing: list[Command] = []
    changes: list[ToolCall] = []
    for command in commands:
        calls = _calls(command)
        if command.verb.changes and not command.dry_run:
            changing.append(command)
            changes += calls
        elif changing and not command.verb.changes:
            later = ". It would show the cluster before the change; ask again once that has run."
            replies.append(say("I left out ", code(f"kubectl {command.verb.name}"), later))
        else:
            replies.append(piped(_answer(command, calls), command.filters))
            replies += map(say, command.notes)
    if changing and context.request.files and not any("<inputs>" in command.read for command in commands):
        raise Refusal("That command does not use the attached file, so I did nothing; add -f - or leave the file out.")
    if len(clusters := sorted({command.context.cluster for command in changing})) > 1:
        raise Refusal(f"A plan changes one cluster, and that names {series(clusters)}; send each its own message.")
    # Each call carries its own command's namespace, so none may be lent the first one's.
    notes = [note for command in changing for note in command.notes]
    turn = perform(context.at(clusters[0]), changes, warnings=notes) if changing else Turn()
    _remember((changing or commands)[-1], turn)
    replies += filter(None, [turn.reply])
    return Turn(joined(replies) if replies else None, turn.plan)


def _calls(command: Command) -> list[ToolCall]:
    if source := command.source:
        calls = _calls(source)
        if source.dry_run != "client" or not source.text("output") or "--filename" not in command.verb.flags:
            raise Refusal("Only `--dry-run=client -o yaml` can be piped into kubectl; otherwise use a selector.")
        command.inputs = ["---\n".join(map(dump, _results(source, calls)))]
        command.notes += source.notes
    if command.verb.changes:
        mode = command.choice("dry-run", "none", "client", "server", "true", "false")
        command.dry_run = "" if mode in ("none", "false") else "server" if mode == "server" else "client"
        if command.text("output") and not command.dry_run:
            raise Refusal("A change answers with a card, so -o only goes with --dry-run.")
    try:
        calls = command.calls()
    except ValidationError as error:
        problem = error.errors()[0]
        raise command.misuse(f"{problem['loc'][0]}: {problem['msg'].lower()}.") from None
    if command.verb.changes and command.filters and not command.dry_run:
        raise Refusal("A change answers with a card, so there is nothing to pipe. For exec, use: -- sh -c '… | grep x'")
    return calls


def _answer(command: Command, calls: list[ToolCall]) -> Reply:
    if command.dry_run and (output := command.text("output")):
        found = [*_results(command, calls)]
        headline = command.context.headline("dry run, nothing was changed")
        text = "\n".join(formatted(found, output, single=len(found) == 1))
        return Reply(headline=headline, parts=(Listing(text=text) if found else paragraph("It leaves nothing new."),))
    reply = perform(command.context, calls, dry_run=True).reply
    assert reply is not None
    return reply


def _results(command: Command, calls: list[ToolCall]) -> Iterator[Json]:
    """The objects that a dry run prints: as they would be sent, or as the server would store them."""
    results = (run_tool(command.context, call) for call in calls)
    proposed = [operation for result in results if isinstance(result, Proposal) for operation in result.operations]
    whole = [operation for operation in proposed if isinstance(operation, Create | Apply)]
    if command.dry_run == "server" or len(whole) < len(proposed):
        yield from (step.after for step in command.context.draft(proposed).steps if step.after)
        return
    for operation in whole:
        target = operation.target
        metadata = {"name": target.name, **operation.body["metadata"], "namespace": target.namespace}
        if not target.namespace or not (command.text("namespace") or command.each("filename")):
            del metadata["namespace"]  # so that the manifest can be applied anywhere
        yield {"apiVersion": target.api_version, "kind": target.kind, **operation.body, "metadata": metadata}


def _remember(command: Command, turn: Turn) -> None:
    subjects = {step.operation.target for step in turn.plan.steps} if turn.plan else set()
    if command.subject:
        with suppress(KubehandError):
            subjects = {
                Ref(api_version=resource.api_version, kind=resource.kind, namespace=namespace, name=name)
                for resource, namespace, name in wanted(command.context, command.subject)
                if command.context.reader.find(resource, name, namespace)  # `logs web` may have meant a workload
            }
    if len(subjects) == 1:
        note_subject(command.context, subjects.pop())


def _help(command: Command) -> Reply:
    verb = command.verb
    flags = sorted({dashed(flag.name) for flag in verb.flags.values()} - {"--help"})
    return Reply(parts=(Listing(text=f"kubectl {verb.name} {verb.usage}"), paragraph(f"Flags: {', '.join(flags)}.")))

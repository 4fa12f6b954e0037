"""A message's commands as a candidate: reads are answered in order, and all the changes become one plan."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from agents.parsing.candidate import Resolution
from agents.parsing.kubectl.command import Command, SeveralNamespaces
from agents.parsing.kubectl.flags import dashed
from agents.parsing.kubectl.lookup import KubectlLookup
from agents.parsing.lookup import Lookup
from cluster.errors import ClusterError, NotFound, UnknownKind
from core.errors import MAX_CHOICES, KubehandError, Question, Refusal
from core.ref import Ref
from core.tool_call import ToolCall, call
from core.values import Json
from core.yaml_text import dump

_IS_IT_ALL = "Is everything after -- part of the command? If it is, put its words in quotes, or press the button."


@dataclass(frozen=True)
class Script:
    """Text that can only be commands, so anything wrong with them is reported."""

    commands: Sequence[Command]
    has_files: bool = False

    def resolve(self, lookup: Lookup) -> Resolution | None:
        return self.resolved(lookup.kubectl)[0]

    def resolved(self, lookup: KubectlLookup) -> tuple[Resolution, list[Command]]:
        """Return the calls, and the commands as their verbs left them."""
        for problem in (problem for command in self.commands for problem in command.problems):
            raise problem
        commands = [command.bound(lookup) for command in self.commands]
        if asking := next((command for command in commands if command.on("help")), None):
            return Resolution((_usage(asking),)), commands
        try:
            return self._resolution(commands, lookup), commands
        except SeveralNamespaces as question:
            choices = {}
            for namespace in question.namespaces[:MAX_CHOICES] if len(commands) == 1 else ():
                with suppress(KubehandError):
                    choices[namespace] = self.resolved(lookup.at(namespace=namespace))[0].calls
            raise Question(str(question), choices) from None

    def _resolution(self, commands: list[Command], lookup: KubectlLookup) -> Resolution:
        calls: list[ToolCall] = []
        changing: list[Command] = []
        remarks: list[str] = []
        for command in commands:
            own = _calls(command, lookup, after_creating=any(each.written for each in changing))
            if changing and not command.verb.changes:
                later = "It would show the cluster before the change; ask again once that has run."
                remarks.append(f"I left out kubectl {command.verb.name}. {later}")
                continue
            calls += own
            if command.verb.changes and not command.dry_run:
                changing.append(command)
            else:
                remarks += command.notes
        if changing and self.has_files and not any("<inputs>" in command.read for command in commands):
            raise Refusal(
                "That command does not use the attached file, so I did nothing; add -f - or leave the file out."
            )
        warnings = tuple(note for command in changing for note in command.notes)
        return Resolution(tuple(calls), _subject((changing or commands)[-1]), tuple(remarks), warnings)


@dataclass(frozen=True)
class DoubtfulScript(Script):
    """Commands with words such as `once` or `thanks`. They count only if each such word names an object that exists."""

    def resolve(self, lookup: Lookup) -> Resolution | None:
        with suppress(KubehandError):
            resolution, commands = self.resolved(lookup.kubectl)
            if all(_exists(command, word) for command in commands for word in command.doubtful):
                return resolution
        return None


@dataclass(frozen=True)
class LooseScript(Script):
    """Words that may as well be a sentence, such as `rollout status deploy web`, and that no English pattern took.

    So failing to fit is no error, unless it is the cluster that objects, and the message was meant for Kubehand.
    """

    addressed: bool = True

    def resolve(self, lookup: Lookup) -> Resolution | None:
        may_report = self.addressed and not lookup.kubectl.has_model
        try:
            resolution, commands = self.resolved(lookup.kubectl)
            if any(each.doubtful and each.doubtful != _only_name(each) for each in commands):
                return None
            if any(each.hesitant for each in commands):
                if may_report:
                    raise Question(_IS_IT_ALL, {"It is all the command": resolution.calls})
                return None
            if not commands[0].on("help"):
                lookup.kubectl.check(resolution.calls)
            return resolution
        except UnknownKind as error:
            if may_report and error.hint and not any(each.doubtful for each in self.commands):
                raise
        except NotFound:
            if may_report:
                raise
        except KubehandError as error:
            if self.addressed and isinstance(error, ClusterError | Refusal | Question):
                raise
        return None


def _calls(command: Command, lookup: KubectlLookup, after_creating: bool = False) -> list[ToolCall]:
    """Return the verb's calls, wrapped in a dry run and a pipe where the command has them."""
    if command.source:
        _read_source(command, command.source.bound(lookup))
    if command.verb.changes:
        mode = command.choice("dry-run", "none", "client", "server", "true", "false")
        command.dry_run = "" if mode in ("none", "false") else "server" if mode == "server" else "client"
        if command.text("output") and not command.dry_run:
            raise Refusal("A change answers with a card, so -o only goes with --dry-run.")
    try:
        calls = command.calls()
        if after_creating and command.verb.changes and command.named:
            command.lookup.check(calls)
    except NotFound as error:
        if not after_creating:
            raise
        raise NotFound(f"{error} If an earlier line creates it, send this one once that has run.", 404) from None
    cluster = command.lookup.cluster
    if command.dry_run:
        portable = not (command.text("namespace") or command.each("filename"))
        client, output = command.dry_run == "client", command.text("output")
        calls = [
            call("dry_run", cluster=cluster, calls=calls, output=output, client=client, without_namespace=portable)
        ]
    elif command.verb.changes and command.filters:
        raise Refusal("A change answers with a card, so there is nothing to pipe. For exec, use: -- sh -c '… | grep x'")
    return [call("pipe", cluster=cluster, calls=calls, filters=command.filters)] if command.filters else calls


def _read_source(command: Command, source: Command) -> None:
    """Make what `source` would print the command's input."""
    calls = _calls(source, source.lookup)
    if source.dry_run != "client" or not source.text("output") or "--filename" not in command.verb.flags:
        raise Refusal("Only `--dry-run=client -o yaml` can be piped into kubectl; otherwise use a selector.")
    command.inputs = ["---\n".join(map(dump, source.lookup.printed(calls[0])))]
    command.notes += source.notes


def _found(command: Command, selection: Json) -> list[Ref]:
    with suppress(KubehandError):
        return [*map(Ref.of, command.lookup.objects(**selection, ignore_missing=True))]
    return []


def _exists(command: Command, name: str) -> bool:
    return any(_found(command, each) for each in command.named if each["names"] == [name])


def _only_name(command: Command) -> set[str]:
    return {*command.named[0]["names"]} if len(command.named) == 1 else set()


def _subject(command: Command) -> Ref | None:
    """Return the one object that the command is about, which is what "it" means afterwards."""
    found = _found(command, command.named[0]) if len(command.named) == 1 else []
    found = found or ([] if command.dry_run else command.written)
    return found[0].on(command.lookup.cluster) if len(found) == 1 else None


def _usage(command: Command) -> ToolCall:
    verb = command.verb
    flags = sorted({dashed(flag.name) for flag in verb.flags.values()} - {"--help"})
    return call("usage", synopsis=f"kubectl {verb.name} {verb.usage}", flags=flags)

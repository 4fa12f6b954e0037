"""kubectl's syntax, parsed into tool calls. Nothing here runs kubectl, a shell or a tool.

A message goes through `chat_text` (fences, politeness), `shell` (words, pipes, here-documents) and `recognising` (the
verb and its flags), and becomes a candidate from `script`. Resolving that runs each verb's function from `verbs/`,
which asks the cluster through `lookup`. `yaml_input` reads manifests and patches.
"""

from collections.abc import Iterator, Mapping, Sequence

from agents.parsing.candidate import Candidate
from agents.parsing.kubectl.chat_text import scripts_in
from agents.parsing.kubectl.command import VERBS, Command
from agents.parsing.kubectl.lookup import KubectlLookup
from agents.parsing.kubectl.recognising import commands_in, with_closing_in_doubt
from agents.parsing.kubectl.script import DoubtfulScript, LooseScript, Script
from agents.parsing.kubectl.shell import ShellWord
from core.request import TypedMessage
from core.tool_call import Calls


def parse(message: TypedMessage, inputs: Sequence[str] = ()) -> Iterator[Candidate]:
    """Yield the readings of a message that is all command lines, each with the `kubectl` prefix, a flag or a pipe.

    `inputs`, or else the attached files, stand for what `-f` names.
    """
    scripts, polite = scripts_in(message.text)
    for script in scripts:
        commands, has_closing = commands_in(script, inputs or message.files, polite=polite), script != scripts[-1]
        if not commands or any(command.hesitant for command in commands):
            continue
        if not (has_closing or any(command.doubtful for command in commands)):
            yield Script(commands, bool(message.files))
        elif commands[-1].prefixed:
            yield DoubtfulScript(with_closing_in_doubt(commands) if has_closing else commands, bool(message.files))


def parse_loosely(message: TypedMessage) -> Iterator[Candidate]:
    """Yield the reading of words that are both a command line and a sentence, to be tried after English.

    That is `rollout status deploy web`, or `kubectl get secret once` where there is no such Secret.
    """
    scripts, polite = scripts_in(message.text)
    commands = commands_in(scripts[-1], message.files, bare=True, polite=polite)
    if commands and all(command.may_be_one_name for command in commands):
        yield LooseScript(commands, bool(message.files), message.addressed)


def calls_for(
    lookup: KubectlLookup, verb: str, words: Sequence[str], flags: Mapping[str, object], tail: Sequence[str] = ()
) -> Calls:
    """Return the calls of a verb, for another parser that has its arguments as values.

    A flag's value is text, a number, a list of them or `True`. One that is `None`, `False` or empty is left out.
    """
    present = {name: value for name, value in flags.items() if value is not None and value is not False and value != ""}
    given = {
        name: [*map(str, value if isinstance(value, list | tuple) else [value])] for name, value in present.items()
    }
    command = Command([*map(ShellWord, words)], [*map(ShellWord, tail)], given, verb=VERBS[verb])
    return tuple(command.bound(lookup).calls())

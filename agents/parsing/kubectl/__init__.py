"""kubectl's syntax, parsed into tool calls. Nothing here runs kubectl or a shell.

A message goes through `chat_text` (fences, politeness), `shell` (words, pipes, here-documents), `command` (the verb
and its flags) and `script` (one reply or plan). `yaml_input` reads manifests and patches.
A verb is one `@verb` function in `verbs/`.
"""

from collections.abc import Sequence

from agents.parsing.kubectl.recognising import commands_in
from agents.parsing.kubectl.script import run
from agents.turn import Turn
from cluster.errors import ClusterError, NotFound
from core.errors import KubehandError, Question, Refusal
from tool_store.context import Context


def understand(context: Context) -> Turn | None:
    """A message that is nothing but command lines, each with the `kubectl` prefix, a flag or a pipe."""
    return understand_around(context, context.request.text, context.request.files)


def understand_around(context: Context, text: str, inputs: Sequence[str]) -> Turn | None:
    """`inputs` are the files and pasted manifests that came with `text`; they stand for what `-f` names."""
    commands = commands_in(context, text, inputs, bare=False)
    return run(context, commands) if commands else None


def understand_bare(context: Context) -> Turn | None:
    """`rollout status deploy web`. Such words may be a sentence, so failing to fit is not yet an error."""
    request = context.request
    try:
        commands = commands_in(context, request.text, request.files, bare=True)
        return run(context, commands) if commands else None
    except NotFound as error:
        no_such_kind = "has no kind" in str(error) and "Did you mean" not in str(error)
        if no_such_kind or context.runtime.settings.model or not request.addressed:
            return None
        raise
    except KubehandError as error:
        if request.addressed and isinstance(error, ClusterError | Refusal | Question):
            raise
        return None


def run_command(context: Context, line: str, inputs: Sequence[str] = ()) -> Turn:
    """Runs a line that Kubehand itself has put together, without the prefix."""
    return run(context, commands_in(context, f"kubectl {line}", inputs, bare=False, trusted=True))

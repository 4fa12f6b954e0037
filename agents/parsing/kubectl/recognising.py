"""Is this message a command line, or a sentence that has one in it?

A change must account for the whole message. So a single line or word that is prose makes all of it not a command, and
only then is anything wrong with a command reported.
"""

import re
from collections.abc import Sequence
from itertools import pairwise

from agents.parsing.kubectl.chat_text import has_arguments, script_of
from agents.parsing.kubectl.command import VERBS, Command, Verb
from agents.parsing.kubectl.flags import parse
from agents.parsing.kubectl.pipes import filter_for
from agents.parsing.kubectl.shell import Pipeline, ShellWord, pipelines
from agents.parsing.kubectl.verbs.refused import REFUSED_FLAGS
from core.errors import KubehandError, Question, Refusal
from core.wording import did_you_mean, series, shorten
from tool_store.context import Context

MAX_COMMANDS = 30

_PREFIXES = ("kubectl", "k", "kubectl.exe")
_VALUED_BEFORE_VERB = re.compile(r"-[nolcsv]|--(?!all|help|insecure)[\w-]+")
_HESITANT = re.compile(
    r"(?i)(?<![\w/.=-])(?:\w+n['’]t|dont|do not|not (?:yet|now)|never|would|should|tomorrow|tonight|later|unless|"
    r"except|only (?:if|when|after))(?![\w/=-]|\.\w)"
)
_PROSE = re.compile(
    r"(?i)the|an|this|that|these|those|it|its|them|my|our|your|me|we|i|you|is|are|was|were|be|been|has|have|had|does|"
    r"do|did|will|can|could|what|why|how|which|who|where|when|if|but|and|or|not|to|in|on|of|for|from|with|without|at|"
    r"by|as|about|after|before|until|once|then|than|now|again|yesterday|today|maybe|because|says|shows|gives|returns|"
    r"fails|failed|hangs|everything|every|-|\w+['’]\w+|[^=]*[,?!:]"
)


def commands_in(context: Context, text: str, inputs: Sequence[str], bare: bool, trusted: bool = False) -> list[Command]:
    """Empty unless all of `text` is commands. Without the prefix, a line needs a flag or a pipe, unless `bare`."""
    script = text if trusted else script_of(text)
    asks = script.endswith("?")
    if not trusted and not has_arguments(script):  # the end of a sentence, rather than of a name
        script = re.sub(r"(?<=\w)\s?[.?!]\Z", "", script)
    commands: list[Command] = []
    for pipeline in pipelines(script):
        command = _command(context, pipeline, inputs, bare)
        if command is None or (not trusted and _is_prose(command, pipeline, asks)):
            return []
        commands.append(command)
        if len(commands) > MAX_COMMANDS:
            raise Refusal(f"That is more than {MAX_COMMANDS} commands; send them in smaller groups.")
    for problem in (problem for command in commands for problem in command.problems):
        raise problem
    return commands


def _command(context: Context, pipeline: Pipeline, inputs: Sequence[str], bare: bool) -> Command | None:
    stages, stdin = [*pipeline.stages], pipeline.stdin
    if len(stages) > 1 and (stages[0] == ["cat"] or (stages[0][:1] == ["echo"] and len(stages[0]) == 2)):
        stdin = stdin if stages[0] == ["cat"] else f"{stages[0][1]}\n"
        stages, bare = stages[1:], False
    command = _stage(context, stages.pop(0), bare or bool(stages))
    if command is None:
        return None
    if stages and stages[0][:1] and stages[0][0] in _PREFIXES and (piped := _stage(context, stages.pop(0), False)):
        command.inputs, piped.source, piped.problems = inputs, command, command.problems + piped.problems
        command = piped
    command.inputs = inputs if stdin is None else [stdin]
    command.problems[:0] = filter(None, [pipeline.problem])
    try:
        command.filters = [filter_for(stage) for stage in stages]
    except KubehandError as error:
        command.problems.append(error)
    return command


def _stage(context: Context, words: list[ShellWord], bare: bool) -> Command | None:
    program = words[0].lower().rpartition("/")[2] if words else ""
    prefixed = program in _PREFIXES
    words = words[prefixed:]
    if not prefixed and not (words and words[0][:1].isalpha() and (bare or any(map(_is_flag, words)))):
        return None
    verb, name, rest = _verb(words)
    if verb is None:
        if not prefixed or (program == "k" and not any(map(_is_flag, words))):
            return None
        verb = Verb(name)
        return Command(words=words, problems=[_no_such_verb(name, rest)], verb=verb, context=context)
    typed = parse(rest, verb.flags, verb.name, REFUSED_FLAGS)
    command = Command(**vars(typed), verb=verb, context=context, prefixed=prefixed)
    command.straightened = [word for word in rest if word.curly]
    if verb.build is None:
        command.problems, command.given = [Refusal(verb.usage)], {}
    if command.given.get("dry-run") == ["true"] and (mode := _word_after("--dry-run", rest)) in ("client", "server"):
        command.words = [word for word in command.words if word is not mode]  # kubectl would take it for a name
        command.given["dry-run"] = [mode]
    if not verb.takes_command:
        command.words, command.tail = command.words + command.tail, []
    for flag in ("namespace", "context"):
        if len(values := set(command.each(flag))) > 1 or "" in values:
            command.problems.append(KubehandError(f"Give --{flag} one value."))
    command.context = context.at(command.text("context"), command.text("namespace"))
    return command


def _verb(words: list[ShellWord]) -> tuple[Verb | None, str, list[ShellWord]]:
    """The longest name that the words begin with, the flags between them apart; and the other words."""
    name, taken, index = "", set[int](), 0
    while index < len(words) and words[index] != "--":
        if _is_flag(words[index]):
            index += 2 if _VALUED_BEFORE_VERB.fullmatch(words[index]) or words[index] == "-f" else 1
            continue
        longer = f"{name} {words[index].lower()}".strip()
        if not any(f"{each} ".startswith(f"{longer} ") for each in VERBS):
            break
        name, taken, index = longer, taken | {index}, index + 1
    return VERBS.get(name), name, [word for index, word in enumerate(words) if index not in taken]


def _no_such_verb(name: str, rest: list[ShellWord]) -> KubehandError:
    depth = len(name.split())
    working = [each for each, verb in VERBS.items() if verb.build]
    known = sorted({each.split()[depth] for each in working if not name or each.startswith(f"{name} ")})
    typed = shorten(next((word for word in rest if not _is_flag(word)), ""), 60)
    choices = did_you_mean(typed, known) or f" I know {series(known, most=40)}."
    lead = f"kubectl {name}".strip()
    return KubehandError(f"I do not have {lead} {typed}.{choices}") if typed else Question(f"{lead} what?{choices}")


def _word_after(flag: str, words: list[ShellWord]) -> ShellWord:
    return next((after for word, after in pairwise(words) if word == flag), ShellWord())


def _is_flag(word: ShellWord) -> bool:
    return bool(re.match(r"--?[A-Za-z]|--$", word))


def _is_prose(command: Command, pipeline: Pipeline, asks: bool) -> bool:
    coins_a_name = command.prefixed and command.verb.name.startswith(("create ", "run"))  # which may be any word
    words = [word for word in command.words[coins_a_name:] if not word.quoted]
    if any(_PROSE.fullmatch(word) or _HESITANT.fullmatch(word) for word in words):
        return True
    loose = " ".join([pipeline.comment, *(word for word in command.tail if not word.quoted)])
    return command.verb.changes and (asks or bool(_HESITANT.search(loose)))

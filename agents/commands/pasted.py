"""Manifests pasted into a message or attached to it, with the few words that may stand around them."""

import re
import shlex

from agents.commands.kubectl import run_command, understand_around
from agents.commands.kubectl.chat_text import fenced, without_politeness
from agents.commands.kubectl.yaml_repair import START, looks_like_manifest
from agents.turn import Turn
from cluster.credentials import cluster_names
from tool_store.context import Context

LONGEST_INSTRUCTION = 300

_VERBS = {
    **dict.fromkeys(("apply", "deploy", "install", ""), "apply"),
    **dict.fromkeys(("delete", "remove"), "delete"),
    **dict.fromkeys(("dry run", "dry-run", "validate", "preview"), "apply --dry-run=server"),
    "create": "create",
    "diff": "diff",
}
_PLACE = (
    r" (?:in|into|to|on|from|against|-n) (?:the )?(?:(namespace|ns|cluster) )?([\w.@:/-]*\w)(?: (namespace|cluster))?"
)
_INSTRUCTION = re.compile(
    rf"(?i)({'|'.join(filter(None, _VERBS))})(?: (?:this|these|it|them|the|my))?(?: (?:following|attached))?"
    rf"(?: (?:yamls?|json|manifests?|files?|objects?|resources?|config))?(?: below| above)?((?:{_PLACE}){{0,2}})"
)
_SENTENCE = re.compile(r"""(?![\s#{}\[\]-]|["']?[\w./-]+["']?:(?:\s|$))(?:\S+\s+\S.*|(?i:thanks|please|pls|thx)\W*)""")


def understand(context: Context) -> Turn | None:
    """A manifest on its own is a request to apply it. Words that are not an instruction leave it to a model."""
    words, manifests = _apart(context.request.text)
    if re.search(r"<<|\b(?:echo|printf) ", words):  # the YAML is part of a command line
        return None
    attached = [text for text in context.request.files if looks_like_manifest(text)]
    if len(attached) < len(context.request.files) and not (manifests or re.match(r"(?i)\W*apply\b", words)):
        return None
    manifests += context.request.files
    if not manifests:
        return None
    command = _command_for(context, " ".join(without_politeness(words).strip(" \n:.!").split()))
    if command:
        return run_command(context, command, manifests)
    return understand_around(context, words, manifests)


def _apart(text: str) -> tuple[str, list[str]]:
    """The words of a message, and the manifests among them."""
    words, manifests = [], []
    for piece, in_fence in fenced(text):
        start = START.search(piece)
        if not (start and looks_like_manifest(piece[start.start() :])):
            words.append(piece)
            continue
        before, lines = piece[: start.start()].split("\n"), piece[start.start() :].split("\n")
        above: list[str] = []
        if not before[-1].strip():  # comments and other keys just above are part of it
            lines[0] = before.pop() + lines[0]
            while before and re.match(r"\s*#|\s*$|---" + (r"|[ \t]|[\w.-]+:( |$)" if in_fence else ""), before[-1]):
                above.append(before.pop())
        after: list[str] = []
        while not in_fence and len(lines) > 1 and (not lines[-1].strip() or _SENTENCE.fullmatch(lines[-1])):
            after.append(lines.pop())
        words += ["\n".join(before), "\n".join(reversed(after))]
        manifests.append("\n".join([*reversed(above), *lines]).lstrip("\n") + "\n")
    return "\n".join(words), manifests


def _command_for(context: Context, instruction: str) -> str | None:
    if not instruction:
        return "apply -f -"
    match = _INSTRUCTION.fullmatch(instruction) if len(instruction) <= LONGEST_INSTRUCTION else None
    if not match:
        return None
    flags: dict[str, str] = {}
    for before, name, after in re.findall(_PLACE, match[2], re.IGNORECASE):
        said = (before or after).lower()
        is_cluster = said == "cluster" or (not said and name in cluster_names(context.access))
        if (flag := "--context" if is_cluster else "--namespace") in flags:
            return None
        if name != "cluster":  # "to the cluster"
            flags[flag] = name
    return f"{_VERBS[match[1].lower()]} -f - " + shlex.join(f"{flag}={name}" for flag, name in flags.items())

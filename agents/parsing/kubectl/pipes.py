"""Parses `| grep`, `| head`, `| tail` and `| wc -l` into the filters of the `pipe` tool."""

import re
from collections.abc import Callable, Sequence

from agents.parsing.kubectl.flags import Arguments, declare, parse
from agents.parsing.kubectl.shell import ShellWord
from core.errors import KubehandError, Refusal
from core.values import Json
from core.wording import shorten

_SPECIAL = re.compile(r"[\\.^$|?*+()\[\]{}]")
_GREP = (
    "ignore-case|i invert-match|v extended-regexp|E|P fixed-strings|F word-regexp|w line-regexp|x count|c "
    "only-matching|o line-number|n regexp|e= after-context|A= before-context|B= context|C= max-count|m= color"
)
_INSTEAD = {
    **dict.fromkeys(("jq", "yq", "awk", "cut"), "To pick out fields, use -o jsonpath or -o custom-columns."),
    "sort": "To sort, use --sort-by.",
    "xargs": "To act on many objects, use a selector: -l or --field-selector.",
    "base64": "A Secret's values never leave the cluster through me.",
}


def filter_for(stage: Sequence[ShellWord]) -> Json:
    """Return the filter for the words after a `|`."""
    if not stage:
        raise KubehandError("Nothing follows the |.")
    program, words = stage[0], [*stage[1:]]
    if program not in _PROGRAMS:
        instead = _INSTEAD.get(program, "")
        raise Refusal(f"I can pipe into grep, head, tail and wc -l, but not {shorten(program, 40)}. {instead}".strip())
    flags, implied, build = _PROGRAMS[program]
    if implied.startswith("-") and words[:1] and re.fullmatch(r"-\d+", words[0]):  # `head -5`, `grep -3`
        words[0] = ShellWord(implied.split()[0] + words[0][1:])
    typed = parse([*map(ShellWord, implied.split()[1:]), *words], declare(flags), program, {})
    typed.words += typed.tail
    for problem in typed.problems:
        raise problem
    built = build(typed)
    if typed.words:
        raise KubehandError(f'{program} would take "{shorten(typed.words[0], 40)}" for a file; quote a pattern.')
    return built


def _grep(typed: Arguments) -> Json:
    patterns = typed.each("regexp") or ([typed.words.pop(0)] if typed.words else [])
    if not patterns:
        raise KubehandError("grep needs a pattern.")
    fixed, extended = typed.on("fixed-strings"), typed.on("extended-regexp")
    patterns = [_SPECIAL.sub(r"\\\g<0>", each) if fixed else _translated(each, extended) for each in patterns]
    pattern = "|".join(f"(?:{each})" for each in patterns) if len(patterns) > 1 else patterns[0]
    if typed.on("line-regexp") or typed.on("word-regexp"):
        pattern = f"^(?:{pattern})$" if typed.on("line-regexp") else rf"\b(?:{pattern})\b"
    around = {side: typed.number(f"{side}-context") or typed.number("context") or 0 for side in ("before", "after")}
    switches = ("ignore-case", "invert-match", "count", "only-matching", "line-number")
    given = {name.replace("-", "_"): True for name in switches if typed.on(name)}
    return {"program": "grep", "pattern": pattern, "max_count": typed.number("max-count"), **around, **given}


def _translated(pattern: str, extended: bool) -> str:
    r"""Return the pattern in RE2's syntax. In a basic one `\|` and `\(` are operators, and `|` and `(` are text."""

    def swap(match: re.Match[str]) -> str:
        text = match[0]
        if text in (r"\<", r"\>"):
            return r"\b"
        if extended or text[0] == "[" or text[-1] not in "|(){}+?":
            return text
        return text[1:] if len(text) == 2 else f"\\{text}"

    translated = re.sub(r"\[\^?\]?(?>(?:\[:\w+:\]|[^\]]){0,200})\]|\\.|[|(){}+?]", swap, pattern)
    return f"\\{translated}" if translated.startswith("*") else translated


def _head(typed: Arguments) -> Json:
    count = typed.number("lines", least=-(2**31))
    return {"program": "slice", "stop": 10 if count is None else count}


def _tail(typed: Arguments) -> Json:
    if re.fullmatch(r"\+\d{1,9}", start := typed.text("lines")):
        return {"program": "slice", "start": max(0, int(start) - 1)}
    count = typed.number("lines", least=-(2**31))
    return {"program": "slice", "start": -abs(count or 10), "stop": 0 if count == 0 else None}


def _count(typed: Arguments) -> Json:
    if not typed.on("lines"):
        raise Refusal("I only count lines: use wc -l.")
    return {"program": "wc"}


# The flags; the one that a bare number stands for, then any that the name implies; and what makes the filter.
_PROGRAMS: dict[str, tuple[str, str, Callable[[Arguments], Json]]] = {
    "grep": (_GREP, "-C", _grep),
    "egrep": (_GREP, "-C -E", _grep),
    "fgrep": (_GREP, "-C -F", _grep),
    "head": ("lines|n=", "-n", _head),
    "tail": ("lines|n=", "-n", _tail),
    "wc": ("lines|l", "", _count),
    **dict.fromkeys(("less", "more", "cat"), ("", "", lambda _: {"program": "slice"})),
}

"""`| grep`, `| head`, `| tail` and `| wc -l`, applied to a reply's listings.

Patterns come from chat, so they run on RE2, whose time is linear in the text whatever the pattern.
"""

import re
from collections.abc import Callable, Sequence

from agents.parsing.kubectl.flags import Arguments, declare, parse
from agents.parsing.kubectl.shell import ShellWord
from core.errors import KubehandError, Refusal
from core.reply import Listing, Part, Reply, paragraph
from core.wording import shorten

Pipe = Callable[[list[str]], list[str]]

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


def filter_for(stage: Sequence[ShellWord]) -> Pipe:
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


def piped(reply: Reply, filters: Sequence[Pipe]) -> Reply:
    """What is said beside the listings stays, since it may be that they were cut short."""
    if not filters:
        return reply
    listings = [part for part in reply.parts if isinstance(part, Listing)]
    lines = [line for part in listings if part.text for line in part.text.removesuffix("\n").split("\n")]
    total = len(lines)
    for each in filters:
        lines = each(lines)
    shown: list[Part] = []
    if lines:
        shown = [Listing(text="\n".join(lines), keep=listings[0].keep if listings else "start")]
    elif listings:
        shown = [paragraph(f"Of {total:,} lines, none is left after the pipe.")]
    return reply.model_copy(update={"parts": (*shown, *(part for part in reply.parts if part not in listings))})


def _grep(typed: Arguments) -> Pipe:
    import re2

    patterns = typed.each("regexp") or ([typed.words.pop(0)] if typed.words else [])
    if not patterns:
        raise KubehandError("grep needs a pattern.")
    fixed, extended = typed.on("fixed-strings"), typed.on("extended-regexp")
    pattern = "|".join(f"(?:{re2.escape(each) if fixed else _translated(each, extended)})" for each in patterns)
    pattern = (
        f"^(?:{pattern})$" if typed.on("line-regexp") else rf"\b(?:{pattern})\b" if typed.on("word-regexp") else pattern
    )
    options = re2.Options()
    options.log_errors, options.case_sensitive, options.longest_match = False, not typed.on("ignore-case"), True
    options.max_mem = 1 << 18  # bounds the compiled pattern, and so the work for each character
    try:
        compiled = re2.compile(pattern, options)
    except re2.error as error:
        reason = error.args[0].decode(errors="replace").partition(":")[0]
        raise KubehandError(f"grep cannot use the pattern {shorten(patterns[0], 60)}: {reason}.") from None
    around = typed.number("context") or 0
    before, after = (typed.number(f"{side}-context") or around for side in ("before", "after"))
    invert, most = typed.on("invert-match"), typed.number("max-count")
    counts, only, numbers = typed.on("count"), typed.on("only-matching"), typed.on("line-number")

    def grep(lines: list[str]) -> list[str]:
        hits = [index for index, line in enumerate(lines) if bool(compiled.search(line)) != invert][:most]
        if counts:
            return [str(len(hits))]
        if only:
            found = ((index, match.group()) for index in hits for match in compiled.finditer(lines[index]))
            return [f"{index + 1}:" * numbers + text for index, text in found if text]
        return _with_context(lines, hits, before, after, numbers)

    return grep


def _with_context(lines: list[str], hits: list[int], before: int, after: int, numbers: bool) -> list[str]:
    kept: list[str] = []
    matched, done = set(hits), 0
    for hit in hits:
        start, end = max(done, hit - before), min(len(lines), hit + after + 1)
        kept += ["--"] if kept and start > done and (before or after) else []
        kept += [f"{i + 1}{':' if i in matched else '-'}" * numbers + lines[i] for i in range(start, end)]
        done = end
    return kept


def _translated(pattern: str, extended: bool) -> str:
    r"""In a basic expression `\|` and `\(` are the operators, and `|` and `(` are text."""

    def swap(match: re.Match[str]) -> str:
        text = match[0]
        if text in (r"\<", r"\>"):
            return r"\b"
        if extended or text[0] == "[" or text[-1] not in "|(){}+?":
            return text
        return text[1:] if len(text) == 2 else f"\\{text}"

    translated = re.sub(r"\[\^?\]?(?>(?:\[:\w+:\]|[^\]]){0,200})\]|\\.|[|(){}+?]", swap, pattern)
    return f"\\{translated}" if translated.startswith("*") else translated


def _head(typed: Arguments) -> Pipe:
    count = typed.number("lines", least=-(2**31))
    return lambda lines: lines[: 10 if count is None else count]


def _tail(typed: Arguments) -> Pipe:
    if re.fullmatch(r"\+\d{1,9}", start := typed.text("lines")):
        return lambda lines: lines[max(0, int(start) - 1) :]
    count = typed.number("lines", least=-(2**31))
    return lambda lines: lines[max(0, len(lines) - (10 if count is None else abs(count))) :]


def _count(typed: Arguments) -> Pipe:
    if not typed.on("lines"):
        raise Refusal("I only count lines: use wc -l.")
    return lambda lines: [str(len(lines))]


# The flags; the one that a bare number stands for, then any that the name implies; and what makes the filter.
_PROGRAMS: dict[str, tuple[str, str, Callable[[Arguments], Pipe]]] = {
    "grep": (_GREP, "-C", _grep),
    "egrep": (_GREP, "-C -E", _grep),
    "fgrep": (_GREP, "-C -F", _grep),
    "head": ("lines|n=", "-n", _head),
    "tail": ("lines|n=", "-n", _tail),
    "wc": ("lines|l", "", _count),
    **dict.fromkeys(("less", "more", "cat"), ("", "", lambda _: list)),
}

"""The repairs that undo what chat clients and editors do to YAML. `yaml_input` decides which a document needs.

Each changes YAML's own punctuation only: the inside of straight quotes and of block scalars stays. Lines keep their
numbers.
"""

import re
from collections.abc import Callable, Collection, Iterator
from enum import Enum

from agents.parsing.text import INVISIBLE


class Repair(Enum):
    """Each value is what was done, and what was left if the document is valid without it."""

    INVISIBLE = ("removed invisible characters", "invisible characters")
    HARD_SPACES = ("replaced hard spaces with spaces", "hard spaces")
    TABS = ("replaced tabs with spaces", "tabs")
    DASHES = ("replaced dashes or bullets with hyphens", "dashes or bullets")
    QUOTES = ("straightened curly quotes", "curly quotes")
    FENCE = ("removed a stray code fence", "backticks")
    MARGIN = ("lined up the indentation", "leading spaces")

    def __init__(self, done: str, left: str) -> None:
        self.done, self.left = done, left


_OPENS_BLOCK = re.compile(r"[:-][ \t]++(?:[&!]\S*+ ++){0,2}[|>][+\-\d]{0,2}[ \t]*+(?:#.*)?$")
_CURLY = re.compile(
    r"(^|[:-][ \t\xa0]++|(?<=[“”‘’]):|^:|[\[{,] *+)(?:[“”]([^“”]*+)[“”]|[‘’]((?>(?:[^‘’]|’(?=\w))*))[‘’])"
    r"(?=[ \t\xa0]*+(?:$|[:,\]}#]))"
)
_STRAIGHTLY_QUOTED = re.compile(r"""((?<![\\\w“])"(?>(?:[^"\\]|\\.)*)"|(?<!\w)'[^']*+')""")
_INDENT = re.compile(f"[ \t\xa0{INVISIBLE}]*")
_LOST_FIRST_INDENT = re.compile(r"\w++: [\w./-]++ *+\n[ \t]++\w++:")


def tab_widths(text: str) -> list[int]:
    """Return the widths that a tab may stand for, likeliest first: more spaces than are ever typed out beside it."""
    if "\t" not in text:
        return [2]
    spaces = max((len(found) for found in re.findall(r"(?m)^\t*+( *+)\S", text)), default=0)
    return sorted((2, 4, 8), key=lambda width: width <= spaces)


def repaired(text: str, repairs: Collection[Repair], tab: int) -> str:
    """Return `text` after these repairs, with a tab taken as `tab` spaces."""
    text = "\n".join(_lines(text, repairs, tab))
    if Repair.FENCE in repairs and (content := text.rstrip()).endswith("```"):
        last = content.rpartition("\n")[2]
        if last.count("```") == 1 and last.strip() != "```":
            text = content.rstrip("`") + text[len(content) :]
    return _without_margin(text) if Repair.MARGIN in repairs else text


def _lines(text: str, repairs: Collection[Repair], tab: int) -> Iterator[str]:
    def spaces(indent: str) -> str:
        indent = re.sub(f"[{INVISIBLE}]", "", indent) if Repair.INVISIBLE in repairs else indent
        indent = indent.replace("\xa0", " ") if Repair.HARD_SPACES in repairs else indent
        return indent.expandtabs(tab) if Repair.TABS in repairs else indent

    opened_at: int | None = None  # the column of the key whose block scalar this line may be in
    margin = ""  # what that block's first line begins with
    for line in text.split("\n"):
        indent = found[0] if (found := _INDENT.match(line)) else ""
        body = line[len(indent) :]
        if opened_at is not None and (not body or len(spaces(indent)) > opened_at):
            margin = margin or (re.sub(f"[{INVISIBLE}]+\\Z", "", indent) if body else "")
            indent = margin if margin and line.startswith(margin) else indent
            yield spaces(indent) + line[len(indent) :]
            continue
        body = _punctuation(body, repairs, at_margin=not indent)
        yield (line := spaces(indent) + body)
        key_column = len(line) - len(line.lstrip(" -") if ":" in body else body)
        opened_at, margin = key_column if _OPENS_BLOCK.search(body) else None, ""


def _punctuation(body: str, repairs: Collection[Repair], at_margin: bool) -> str:
    """Return a line, without its indentation, after the repairs."""
    if body.isascii() and "\t" not in body and "```" not in body:
        return body
    in_flow = bool(re.search(r"(?:^|[:-]\s)\s{0,8}[\[{]|,\s*+$", body))
    if Repair.INVISIBLE in repairs:
        body = _outside_quotes(body, lambda piece: re.sub(f"[{INVISIBLE}]", "", piece))
    if Repair.DASHES in repairs:
        is_separator = at_margin and re.fullmatch(r"(?:[—–]-?|-[—–])\s*+", body)
        body = "---" if is_separator else re.sub(r"^[–—•](?=\s)", "-", body)
    if Repair.HARD_SPACES in repairs:
        after = ":-,[{" if in_flow else ":-"
        body = _outside_quotes(body, lambda piece: re.sub("[ \xa0]+", lambda gap: _gap(gap, after), piece))
    if Repair.TABS in repairs:
        body = re.sub(r"^-\t", "- ", body)
    if Repair.QUOTES in repairs:
        body = _outside_quotes(body, lambda piece: _CURLY.sub(lambda match: _straightened(match, in_flow), piece))
    if Repair.FENCE in repairs and at_margin:
        body = re.sub(r"^`{3,}+\w*+\s*+$", "", body)
    return body


def _outside_quotes(body: str, change: Callable[[str], str]) -> str:
    pieces = _STRAIGHTLY_QUOTED.split(body)
    pieces[::2] = map(change, pieces[::2])
    return "".join(pieces)


def _gap(gap: re.Match[str], after: str) -> str:
    """Return plain spaces for a gap beside punctuation. One between two words is part of a value."""
    before, following = gap.string[gap.start() - 1 : gap.start()], gap.string[gap.end() : gap.end() + 1]
    return " " * len(gap[0]) if before in after or following in "#]}" else gap[0]


def _straightened(match: re.Match[str], in_flow: bool) -> str:
    """Return the match in straight quotes if they enclose a whole key or value."""
    if not in_flow and (match[1][:1] == "," or match.string[match.end() : match.end() + 1] == ","):
        return match[0]
    return f"{match[1]}'{match[3].replace(chr(39), chr(39) * 2)}'" if match[2] is None else f'{match[1]}"{match[2]}"'


def _without_margin(text: str) -> str:
    """Return `text` without the indentation that all lines share. Chat trims it from a message's first line."""
    lines = text.split("\n")
    first = 1 if _LOST_FIRST_INDENT.match(text) else 0
    indents = [len(line) - len(line.lstrip(" ")) for line in lines[first:] if line.strip() and line[0] != "#"]
    return re.sub(f"(?m)^ {{1,{margin}}}", "", text) if (margin := min(indents, default=0)) else text

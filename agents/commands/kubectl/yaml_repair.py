"""Undoes what chat clients and editors do to YAML: tabs, hard spaces, curly quotes and dashes.

Inside a block scalar these are content, such as a Makefile's tabs, and stay. Lines keep their numbers.
"""

import re
import textwrap
from typing import Any

from agents.commands.kubectl.chat_text import clean
from core.errors import KubehandError
from core.wording import shorten
from core.yaml_text import YamlError, load_documents

_KEY = r"""["'“]?(?:apiVersion|kind|metadata)["'”]?[ \t]*:"""
START = re.compile(rf"""(?m)(?:^|(?<=[ \t\xa0]))(?:{_KEY}|\{{\s*+(?={_KEY}))""")

_OPENS_BLOCK = re.compile(r"[:-][ \t]++[|>][+\-\d]{0,2}[ \t]*+(?:#.*)?$")
_CURLY = re.compile(r"(^\s*+|[:-] ++|[\[{,] *+)(?:[“”]([^“”]*+)[“”]|[‘’]([^‘’]*+)[‘’])(?= *+(?:$|[:,\]}#]))")
_STRAIGHTLY_QUOTED = re.compile(r"""("(?>(?:[^"\\]|\\.)*)"|(?<!\w)'[^']*+')""")
_INDENT = re.compile(r"[ \t\xa0]*")


def looks_like_manifest(text: str) -> bool:
    """Two of the three keys that every object has, so that a manifest that lacks one is told so."""
    keys = re.findall(r"""(?m)(?:^|[{,])[ \t\xa0\ufeff]*+["'“]?(apiVersion|kind|metadata)["'”]?[ \t]*:""", text)
    return len(set(keys)) >= 2


def read_manifest(text: str) -> list[Any]:
    lines = textwrap.dedent(clean(text)).split("\n")
    # A tab stands for more spaces than are ever typed out beside it.
    spaces = max((len(match[1]) for line in lines if (match := re.match(r"\t*( *)\S", line))), default=0)
    widths = sorted((2, 4, 8), key=lambda width: width <= spaces) if "\t" in text else [2]
    errors = []
    for width in widths:
        try:
            return load_documents("\n".join(_repaired(lines, width)))
        except YamlError as error:
            errors.append(error)
    furthest = max(errors, key=lambda error: error.line)
    line = lines[min(furthest.line, len(lines)) - 1].strip()
    raise KubehandError(f"{furthest} That line reads: {shorten(line, 80)}" if line else str(furthest))


def _repaired(lines: list[str], tab: int) -> list[str]:
    result = []
    opened_at: int | None = None  # the column of the key whose block scalar this line may be in
    margin = ""  # what that block's first line begins with
    for line in lines:
        indent = _indent(line)
        body = line[len(indent) :]
        if opened_at is not None and (not body or len(_spaces(indent, tab)) > opened_at):
            margin = margin or (indent if body else "")
            indent = margin if margin and line.startswith(margin) else indent
            result.append(_spaces(indent, tab) + line[len(indent) :])
            continue
        pieces = _STRAIGHTLY_QUOTED.split(body)
        pieces[::2] = [_CURLY.sub(_straightened, re.sub(r"[\t\xa0]", " ", piece)) for piece in pieces[::2]]
        body = "".join(pieces)
        body = "---" if re.fullmatch(r"(?:[—–]-?|-[—–]) *", line) else re.sub(r"^[–•] ", "- ", body)
        result.append(_spaces(indent, tab) + body)
        key_column = len(result[-1]) - len(result[-1].lstrip(" -") if ":" in body else body)
        opened_at, margin = key_column if _OPENS_BLOCK.search(body) else None, ""
    return result


def _indent(line: str) -> str:
    match = _INDENT.match(line)
    return match[0] if match else ""


def _spaces(indent: str, tab: int) -> str:
    return indent.replace("\xa0", " ").expandtabs(tab)


def _straightened(match: re.Match[str]) -> str:
    return f"{match[1]}'{match[3]}'" if match[2] is None else f'{match[1]}"{match[2]}"'

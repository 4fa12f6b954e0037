r"""kubectl's JSONPath: templates with `{range}`, and paths such as `.metadata.labels.app\.kubernetes\.io/name`.

The libraries follow RFC 9535, which has no templates, no `\.` and no `.[0]`. Translating to one takes the same parser
as this one, and saves only the few lines that follow a path.
"""

import operator
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import orjson

from core.errors import KubehandError
from core.wording import shorten

MAX_LENGTH = 1000
MAX_WORK = 5_000_000  # values visited: `..*..*..*` and nested ranges multiply

_QUOTED = r""""(?>(?:[^"\\]|\\.)*)"|'(?>(?:[^'\\]|\\.)*)'"""
_ACTION = re.compile(rf"""\{{((?>(?:{_QUOTED}|[^}}"'])*))\}}""")
_STEP = re.compile(
    rf"""(?P<descend>\.(?=\.))|\[\?\((?P<filter>(?>(?:{_QUOTED}|[^)"'])*))\)\]|\[(?P<index>(?>(?:{_QUOTED}|[^\]"'])*))\]"""
    r"""|\.(?P<field>(?>(?:\\.|[^.\[\]\s,{}()=!<>"'\\])*))"""
)
_COMPARISON = re.compile(rf"""((?>(?:{_QUOTED}|[^=!<>"'])+))(==|!=|<=|>=|<|>)(.+)""")
_SLICE = re.compile(r"(-?\d*):(-?\d*)(?::([1-9]\d*)?)?")
_OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}

Step = Callable[[Any], Iterator[Any]]


class Path:
    """One path. As in `--sort-by`, the braces and the first dot are optional."""

    def __init__(self, text: str) -> None:
        self.work = 0
        bare = _checked(text).strip().removeprefix("{").removesuffix("}").strip()
        bare = bare[1:] if bare[:1] in ("$", "@") else bare
        bare = bare if bare[:1] in (".", "[", "") else f".{bare}"
        self._steps: list[Step] = []
        position = 0
        while position < len(bare):
            if not (match := _STEP.match(bare, position)):
                raise _unreadable(text, f"I cannot read it from {bare[position:]}")
            self._steps.append(_step(match))
            position = match.end()

    def find(self, value: Any) -> list[Any]:
        found = [value]
        for step in self._steps:
            earlier, found = found, []
            for each in earlier:
                found += step(each)
                _limit(self.work + len(found))
            self.work += len(found)
        return found


@dataclass
class _Range:
    over: Path
    body: list["str | Path | _Range"] = field(default_factory=list)


class Template:
    def __init__(self, text: str) -> None:
        self._work = 0
        self._root = _Range(Path("@"))
        open_ranges = [self._root]
        for index, piece in enumerate(_ACTION.split(_checked(text))):
            body, action = open_ranges[-1].body, piece.strip()
            if index % 2 == 0:
                if "{" in piece:
                    raise _unreadable(text, "a brace or a quote is not closed")
                body.append(piece)
            elif action.startswith("range "):
                open_ranges.append(_Range(Path(action.removeprefix("range "))))
                body.append(open_ranges[-1])
            elif action == "end":
                if open_ranges.pop() is self._root:
                    raise _unreadable(text, "{end} has no {range}")
            else:
                body.append(_unquote(action) if re.fullmatch(_QUOTED, action) else Path(action))

    def render(self, value: Any) -> str:
        return "".join(self._render(self._root, value))

    def _render(self, block: _Range, value: Any) -> Iterator[str]:
        for each in block.over.find(value):
            for node in block.body:
                if isinstance(node, _Range):
                    yield from self._render(node, each)
                else:
                    text = node if isinstance(node, str) else " ".join(map(as_text, node.find(each)))
                    self._work += 1 + len(text) // 4
                    _limit(self._work)
                    yield text


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else orjson.dumps(value, option=orjson.OPT_SORT_KEYS).decode()


def _step(match: re.Match[str]) -> Step:
    if match["descend"]:
        return _descend
    if match["filter"] is not None:
        return _filter(match["filter"].strip())
    if match["field"] is not None:
        name = re.sub(r"\\(.)", r"\1", match["field"])
        return _children if name == "*" else _follow([name]) if name else lambda value: iter([value])
    if match["index"].strip() == "*":
        return _children
    return _follow([_index(each.strip()) for each in re.findall(rf"(?>(?:{_QUOTED}|[^,])+)", match["index"])])


def _index(text: str) -> str | int | slice:
    if re.fullmatch(_QUOTED, text):
        return _unquote(text)
    if bounds := _SLICE.fullmatch(text):
        return slice(*(int(each) if each and each != "-" else None for each in bounds.groups()))
    if re.fullmatch(r"-?\d+", text):
        return int(text)
    raise _unreadable(f"[{text}]", "an index is a number, a slice, * or a quoted name")


def _follow(keys: list[str | int | slice]) -> Step:
    def step(value: Any) -> Iterator[Any]:
        for key in keys:
            if isinstance(value, dict) and isinstance(key, str) and key in value:
                yield value[key]
            elif isinstance(value, list) and isinstance(key, slice):
                yield from value[key]
            elif isinstance(value, list) and isinstance(key, int) and -len(value) <= key < len(value):
                yield value[key]

    return step


def _filter(text: str) -> Step:
    comparison = _COMPARISON.fullmatch(text)
    path = Path(comparison[1] if comparison else text)
    if not comparison:
        return lambda value: (each for each in _children(value) if path.find(each))
    compare, right = _OPERATORS[comparison[2]], comparison[3].strip()
    other = Path(right) if right.startswith("@") else None
    try:
        constant = None if other else _unquote(right) if re.fullmatch(_QUOTED, right) else orjson.loads(right)
    except orjson.JSONDecodeError:
        raise _unreadable(text, f"put {right} in quotes") from None

    def holds(item: Any) -> bool:
        try:
            return bool(compare(path.find(item)[0], other.find(item)[0] if other else constant))
        except (IndexError, TypeError):
            return False

    return lambda value: filter(holds, _children(value))


def _children(value: Any) -> Iterator[Any]:
    return iter(value.values() if isinstance(value, dict) else value if isinstance(value, list) else ())


def _descend(value: Any) -> Iterator[Any]:
    if isinstance(value, dict | list):
        yield value
        for child in _children(value):
            yield from _descend(child)


def _unquote(text: str) -> str:
    return re.sub(r"\\(.)", lambda match: {"n": "\n", "t": "\t", "r": "\r"}.get(match[1], match[1]), text[1:-1])


def _checked(text: str) -> str:
    if len(text) > MAX_LENGTH:
        raise _unreadable(text, f"it is longer than {MAX_LENGTH:,} characters")
    return text


def _limit(work: int) -> None:
    if work > MAX_WORK:
        raise KubehandError("That JSONPath matches too much; name the fields, or select fewer objects.")


def _unreadable(text: str, problem: str) -> KubehandError:
    return KubehandError(f"The JSONPath {shorten(text, 100)} is not valid: {shorten(problem, 100)}.")

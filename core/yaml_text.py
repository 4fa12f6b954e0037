"""Reads YAML and JSON to the values that kubectl would send, and writes YAML that kubectl reads back the same.

Where kubectl would drop part of the text in silence, such as whatever follows `...`, this raises an error instead.
"""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any

import yaml

from core.errors import KubehandError
from core.wording import shorten
from core.yaml_scalars import TAG, json_key, json_number, plain_value, tagged_value, valid_unicode

MAX_VALUES = 100_000
MAX_CHARACTERS = 20_000_000
MAX_DEPTH = 250

OnDuplicate = Callable[[str, int], None]  # is given a key that appears again, and its line

_SEPARATOR = re.compile(r"(?m)^\ufeff?---[^\S\n]*+(?:#.*)?$\n?")
_JSON_SPACE = re.compile(r"[ \t\n]*+")
_IDENTITY = ("apiVersion", "kind", "metadata")
_TOO_DEEP = f"it is nested more than {MAX_DEPTH} levels deep"
_UNFINISHED = object()
# Go reads \' in double quotes and libyaml does not, so an escape that both know is put before the apostrophe.
_STAND_IN, _STAND_IN_READ = "\\U0010FFFF", "\U0010ffff"


class YamlError(KubehandError):
    def __init__(self, line: int, problem: str) -> None:
        super().__init__(f"The YAML is broken at line {line}: {problem}.")
        self.line, self.problem = line, problem


class Size:
    """A running total of what documents expand to. Aliases let a few lines stand for billions of values."""

    def __init__(self) -> None:
        self._values = self._characters = 0

    def add(self, documents: list[Any]) -> None:
        """Count the documents in, and raise YamlError once the total is past a limit."""
        waiting = list(documents)
        while waiting:
            value = waiting.pop()
            self._values += 1
            if self._values + len(waiting) > MAX_VALUES:
                raise YamlError(1, f"it expands to more than {MAX_VALUES:,} values")
            texts = value if isinstance(value, dict | set) else (value,)
            self._characters += sum(len(text) for text in texts if isinstance(text, str))
            if self._characters > MAX_CHARACTERS:
                raise YamlError(1, f"it expands to more than {MAX_CHARACTERS:,} characters")
            if isinstance(value, dict | list | tuple):
                waiting.extend(value.values() if isinstance(value, dict) else value)


def refuse_duplicate(key: str, line: int) -> None:
    raise YamlError(line, f"the key {shorten(key, 60)} appears twice")


def load_documents(text: str, on_duplicate: OnDuplicate = refuse_duplicate, first_line: int = 1) -> list[Any]:
    """Return every document in `text` that is not empty, as JSON values.

    If `on_duplicate` returns, the last value of a repeated key wins, as in kubectl.
    """
    size, documents = Size(), []
    for line, part in split_documents(text, first_line):
        found = [document for document in _read(part, line, on_duplicate) if document is not None]
        size.add(found)
        documents += found
    return documents


def load_as_text(text: str) -> list[Any]:
    """Return the documents of one part from `split_documents`, with numbers and booleans as they were written."""
    return [each for each in _YamlReader(text, 1, lambda *_: None, as_text=True).documents() if each is not None]


def split_documents(text: str, first_line: int = 1) -> Iterator[tuple[int, str]]:
    """Yield each text between `---` lines, after the number of its first line."""
    for part in _SEPARATOR.split(re.sub(r"\r\n?", "\n", text)):
        yield first_line, part.removeprefix("\ufeff")
        first_line += part.count("\n") + 1


def check_characters(text: str, first_line: int = 1) -> None:
    """Raise YamlError for a character that YAML does not allow."""
    if found := yaml.reader.Reader.NON_PRINTABLE.search(text):
        raise YamlError(first_line + text.count("\n", 0, found.start()), "it contains a control character")


def syntax_error(error: yaml.MarkedYAMLError, first_line: int = 1) -> YamlError:
    """Return the parser's error with the line of the mistake: for an unclosed quote, where the quote opens."""
    began = error.context_mark if re.search("scanning(?! a (plain|block))", error.context or "") else None
    mark = began or error.problem_mark
    problem = _TOO_DEEP if "nesting depth" in str(error.problem) else error.problem or "it cannot be read"
    return YamlError(first_line + (mark.line if mark else 0), problem)


def _read(text: str, line: int, on_duplicate: OnDuplicate) -> Iterator[Any]:
    """Yield the JSON values that `text` begins with, and then the rest as YAML."""
    decoder = json.JSONDecoder(
        object_pairs_hook=tuple, parse_int=_json_integer, parse_float=float, parse_constant=_not_json
    )
    position = 0
    while (start := _after_space(text, position)) < len(text):
        try:
            value, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError):
            break
        alone = _after_space(text, end) == len(text)
        if not (isinstance(value, tuple) or alone or (position and value is None)):
            break  # such as the key of `"a": b`
        line += text.count("\n", position, start)
        yield _from_json(value, line, on_duplicate)
        line, position = line + text.count("\n", start, end), end
    if not position or start < len(text):
        yield from _YamlReader(text[position:], line, on_duplicate).documents()


def _after_space(text: str, position: int) -> int:
    return space.end() if (space := _JSON_SPACE.match(text, position)) else position


def _json_integer(text: str) -> int | float:
    return int(text) if len(text) <= 20 else float(text)


def _not_json(text: str) -> None:
    raise ValueError(text)


def _from_json(value: Any, line: int, on_duplicate: OnDuplicate, depth: int = 0) -> Any:
    """Return a decoded value, in which each object is a tuple of pairs, with dictionaries and kubectl's numbers."""
    if depth > MAX_DEPTH:
        raise YamlError(line, _TOO_DEEP)
    if isinstance(value, list):
        return [_from_json(each, line, on_duplicate, depth + 1) for each in value]
    if not isinstance(value, tuple):
        return valid_unicode(value) if isinstance(value, str) else _sendable(value, line)
    mapping = {}
    for key, each in value:
        if key in mapping:
            on_duplicate(key, line)
        mapping[valid_unicode(key)] = _from_json(each, line, on_duplicate, depth + 1)
    return mapping


def _sendable(value: Any, line: int) -> Any:
    try:
        return json_number(value) if type(value) in (int, float) else value
    except ValueError as error:
        raise YamlError(line, str(error)) from None


class _YamlReader:
    """Builds values from the events of libyaml, the parser that kubectl's was ported from."""

    def __init__(self, text: str, first_line: int, on_duplicate: OnDuplicate, as_text: bool = False) -> None:
        check_characters(text, first_line)
        if separator := re.search(r"(?m)^---", text):
            line = first_line + text.count("\n", 0, separator.start())
            raise YamlError(line, "only a comment may follow the --- between documents")
        self._has_stand_ins = "\\'" in text and _STAND_IN not in text.upper() and _STAND_IN_READ not in text
        if self._has_stand_ins:
            text = re.sub(r"\\.", lambda escape: f"{_STAND_IN}'" if escape[0] == "\\'" else escape[0], text)
        self._events = yaml.parse(text, yaml.CSafeLoader)
        self._first_line = self._line = first_line
        self._on_duplicate, self._as_text = on_duplicate, as_text
        self._anchors: dict[str | None, Any] = {}
        self._merged = 0

    def documents(self) -> Iterator[Any]:
        try:
            for event in self._events:
                if isinstance(event, yaml.NodeEvent):
                    yield _sendable(self._value(event, 0), self._line)
        except yaml.MarkedYAMLError as error:
            raise syntax_error(error, self._first_line) from None
        except ValueError as error:
            raise YamlError(self._line, str(error)) from None

    def _value(self, event: Any, depth: int) -> Any:
        self._line = self._first_line + event.start_mark.line
        if depth > MAX_DEPTH:
            raise ValueError(_TOO_DEEP)
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise ValueError("an alias (*name) has no anchor (&name) above it in the same document")
            if self._anchors[event.anchor] is _UNFINISHED:
                raise ValueError("an alias stands inside its own anchor, so it expands without end")
            return self._anchors[event.anchor]
        self._anchors[event.anchor] = _UNFINISHED
        value: Any
        if isinstance(event, yaml.ScalarEvent):
            value = self._scalar(event)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = []
            while not isinstance(item := next(self._events), yaml.SequenceEndEvent):
                value.append(_sendable(self._value(item, depth + 1), self._line))
        else:
            value = self._mapping(depth)
        if self._anchors[event.anchor] is _UNFINISHED:  # an anchor of the same name inside it is the later one
            self._anchors[event.anchor] = value
        return value

    def _scalar(self, event: yaml.ScalarEvent) -> Any:
        text = event.value
        if self._has_stand_ins:
            text = text.replace(_STAND_IN_READ, "") if event.style == '"' else text.replace(_STAND_IN, "\\")
        if event.tag:
            return tagged_value(text, event.tag)
        return text if event.style or (self._as_text and plain_value(text) is not None) else plain_value(text)

    def _mapping(self, depth: int) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        written = set()
        while not isinstance(event := next(self._events), yaml.MappingEndEvent):
            key = json_key(self._value(event, depth + 1))
            if (
                key == "<<"
                and isinstance(event, yaml.ScalarEvent)
                and (event.implicit[0] or event.tag == f"{TAG}merge")
            ):
                self._merge(mapping, self._value(next(self._events), depth + 1))
                continue
            if key in written and depth == 0 and key in _IDENTITY:  # kubectl would drop the first object
                raise ValueError(f"the key {key} appears twice; put a line of --- between two objects")
            if key in written:
                self._on_duplicate(key, self._line)
            written.add(key)
            mapping[key] = _sendable(self._value(next(self._events), depth + 1), self._line)
        return mapping

    def _merge(self, mapping: dict[str, Any], sources: Any) -> None:
        """Apply a `<<` as kubectl does: merged keys replace those above it, and the first of several sources wins."""
        for source in reversed(sources) if isinstance(sources, list) else [sources]:
            if not isinstance(source, dict):
                raise ValueError("<< takes a mapping or a list of mappings")
            self._merged += len(source) + 1
            if self._merged > MAX_VALUES:
                raise ValueError(f"it expands to more than {MAX_VALUES:,} values")
            mapping.update(source)


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


def _represent_text(dumper: _Dumper, text: str) -> yaml.ScalarNode:
    """Return the node for a string, quoted if either YAML 1.1 or kubectl would misread it."""
    # Only double quotes escape what cannot be seen, such as a direction mark or YAML's other line breaks.
    style = '"' if not text.replace("\n", "").isprintable() else "|" if "\n" in text else None
    if not style and not isinstance(plain_value(text), str):
        style = "'"
    return dumper.represent_scalar(f"{TAG}str", text, style)


_Dumper.add_representer(str, _represent_text)


def dump(value: Any) -> str:
    """Return YAML that both kubectl and Kubehand's own files read back as `value`."""
    text: str = yaml.dump(value, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=1_000_000)
    # PyYAML ends some documents with `...`, after which kubectl would ignore the other items of a List.
    return text.removesuffix("...\n") if text.endswith("\n...\n") else text

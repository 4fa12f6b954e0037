"""Replaces the secret values in parsed data with markers, by its structure.

A marker only ever stands for a slice of one string, so putting the slices back gives the data that was parsed. A
Secret's values and values with secret names are held whole. Any other string may be a script, so what is held in it
never covers shell syntax, a second key or a line that could be a command.
"""

import base64
import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import accumulate
from typing import Any

from core.outline import Span
from core.redaction import MIN_KNOWN_LENGTH, Redactor
from core.secret_names import MARKER, could_be_secret, is_secret_setting
from core.values import Json

Hold = Callable[[str], str]  # stores a value, and returns its marker

SECRET_FIELDS = ("data", "stringData")
SECRET_HEADER = ("apiVersion", "kind", "metadata", "type", "immutable")

_FINDER = Redactor(b"its markers are never shown")
_NAMES = frozenset({"name", "names", "namespace", "kind", "labels", "matchLabels", "selector", "field_selector"})
_USER_KEYED = ("data", "binaryData", "annotations", "env")  # maps in which one of those names means nothing
_ARGUMENTS = ("command", "args")
_DATA_FILE = re.compile(r"\.(?:ya?ml|json|properties|conf|cfg|cnf|ini|toml|xml)$")
_DATA = re.compile(r"""(?s)[\w+:-]{1,40}://\S++|\s*+\{\s*+".*\}\s*+""")  # a URL, or a JSON object
_SYNTAX = r"""[;&|<>()`'"\\]|\$[({]|^\$"""
_SHELL_SYNTAX, _WORD_END = re.compile(_SYNTAX), re.compile(rf"\s|{_SYNTAX}")
_NEXT_KEY = re.compile(r"[,;&\s] ?[\w.-]++=")
_RUNS_IN_QUOTES = re.compile(r"`|\$[({]|^\$|\s[;&|<>]|[;&|]\s")
_CLOSED_QUOTES = re.compile(r"""(?>(?:'[^']*+'|"(?>(?:[^"\\]|\\.)*)"|\\.|[^'"\\])*)""")
_STARTS_A_SHELL = re.compile(r"\s-\w*c\s|\b(?:eval|ssh)\s")
_SETTING = re.compile(r"""\s*+(?:- )?["']?[\w.-]++["']?(?:: | = )\s*+""")
_ENCODED_LINE = r"(?=[a-z/]*+[A-Z0-9+])[A-Za-z0-9+/]++=*+(?=[ \t\r]*+(?:\n|\\[rn]|-----END|\Z))"
_ENCODED_LINES = re.compile(rf"(?:^|\n|\\n)[ \t]*+({_ENCODED_LINE}(?>(?:(?>(?:\s|\\[rn])+){_ENCODED_LINE})*))")
_COMMAND = re.compile(r"[^;&|,\n]++")
_MAX_LEAD = 300  # characters of a line that are read beside a value


def with_values_held(data: Any, hold: Hold, is_secret: bool = False) -> Any:
    """Return a copy of JSON data with its secret values held. With `is_secret` it is a Secret, or a patch of one."""
    walk = _Walk(hold, {text for text in _secret_values(data) if len(text) >= MIN_KNOWN_LENGTH})
    if is_secret and isinstance(data, list):
        return [walk.patch_step(step) if isinstance(step, dict) else walk.whole(step) for step in data]
    return walk.secret(data) if is_secret and isinstance(data, dict) else walk.value(data, "", "")


def credential_spans(text: str) -> Iterator[Span]:
    """Yield, in order, the places that redaction would hide in `text`."""
    found: list[str] = []
    masked, shift = _FINDER.text(text, found), 0
    values = {_FINDER.hide(value): value for value in found}
    for marker in MARKER.finditer(masked) if found else ():
        length = len(values.get(marker[0], marker[0]))
        if marker[0] in values:
            yield marker.start() + shift, marker.start() + shift + length
        shift += length - len(marker[0])


def decoded(text: str) -> str:
    """Return the text that `text` is the base64 of, or an empty string."""
    with suppress(ValueError):
        return base64.b64decode(text, validate=True).decode()
    return ""


def hold_spans(text: str, spans: list[Span], hold: Hold) -> str:
    """Return `text` with each span held. Spans may overlap, and markers inside them stay."""
    pieces, position = [], 0
    for start, end in sorted(spans):
        if end > position:
            pieces += [text[position:start], hold_whole(text[max(start, position) : end], hold)]
            position = end
    return "".join(pieces) + text[position:]


def hold_whole(text: str, hold: Hold) -> str:
    """Return a marker for `text`, or for each piece of it between the markers that it has already."""
    pieces = re.split(f"({MARKER.pattern})", text)
    pieces[::2] = [piece and hold(piece) for piece in pieces[::2]]
    return "".join(pieces)


def map_strings(value: Any, change: Callable[[str], Any]) -> Any:
    """Return a copy of JSON data with `change` applied to each string that is not a key."""
    if isinstance(value, dict):
        return {key: map_strings(each, change) for key, each in value.items()}
    if isinstance(value, list):
        return [map_strings(each, change) for each in value]
    return change(value) if isinstance(value, str) else value


class _Walk:
    """`known` are the values of the Secrets in the same data, which an alias or a copy may repeat elsewhere."""

    def __init__(self, hold: Hold, known: set[str]) -> None:
        self._hold, self._known = hold, known

    def value(self, value: Any, name: str, parent: str) -> Any:
        if isinstance(value, dict):
            return self._mapping(value, name)
        if isinstance(value, list | tuple):
            items = [*self._items(value, name)]
            return self._arguments(items) if name in _ARGUMENTS and all(type(each) is str for each in items) else items
        if not isinstance(value, str):
            return value
        repeated = value in self._known and (parent in _USER_KEYED or parent == "value")
        if repeated or (is_secret_setting(name) and could_be_secret(value)) or _encodes_a_secret(value):
            return self.whole(value)
        is_data = parent not in _ARGUMENTS and bool(_DATA_FILE.search(name) or _DATA.fullmatch(value))
        return hold_spans(value, [*_safe_spans(value, is_data)], self._hold)

    def whole(self, value: Any) -> Any:
        """Hold every string in `value`, but not a patch's directives."""
        if isinstance(value, dict):
            return {key: each if key.startswith("$") else self.whole(each) for key, each in value.items()}
        if isinstance(value, list):
            return [*map(self.whole, value)]
        return hold_whole(value, self._hold) if isinstance(value, str) else value

    def secret(self, secret: Json) -> Json:
        """Hold all but the header, so that a misspelt or misplaced field keeps no value either."""
        held: Json = self.whole({key: each for key, each in secret.items() if key not in SECRET_HEADER})
        if isinstance(metadata := secret.get("metadata"), dict):
            held["metadata"] = self._mapping(metadata, "metadata")
            held["metadata"] |= {key: self.whole(metadata[key]) for key in SECRET_FIELDS if key in metadata}
            if isinstance(annotations := metadata.get("annotations"), dict):
                copies = {key: each for key, each in annotations.items() if self._copies_a_secret(str(each))}
                held["metadata"]["annotations"] |= self.whole(copies)
        return secret | held

    def patch_step(self, step: Json) -> Json:
        field = str(step.get("path")).strip("/").partition("/")[0]
        if field in SECRET_HEADER or "value" not in step:
            return self._mapping(step, "")
        value = step["value"]
        return step | {"value": self.secret(value) if not field and isinstance(value, dict) else self.whole(value)}

    def _copies_a_secret(self, annotation: str) -> bool:
        return "{" in annotation or any(value in annotation for value in self._known)

    def _mapping(self, mapping: Json, parent: str) -> Json:
        if _is_secret(mapping):
            return self.secret(mapping)
        kind, held = str(mapping.get("kind")).lower(), {}
        for key, value in mapping.items():
            if key in _NAMES and parent not in _USER_KEYED and _only_names(value):
                held[key] = value
            elif (key == "stringData" and parent != "properties") or (key, kind) == ("data", "secret"):
                held[key] = self.whole(value)
            elif (key, kind) == ("items", "secretlist") and isinstance(value, list):
                held[key] = [with_values_held(item, self._hold, True) for item in value]
            elif key == "value" and isinstance(value, str):
                last_of_path = str(mapping.get("path") or "").rpartition("/")[2]
                name = mapping.get("name") or mapping.get("key") or last_of_path or parent
                held[key] = self.value(value, str(name), key)
            else:
                held[key] = self.value(value, key, parent)
        return held

    def _items(self, items: list[Any] | tuple[Any, ...], key: str) -> Iterator[Any]:
        name = own = "" if key.lower().endswith(("credentials", "secret")) else key
        for item in items:
            is_flag = isinstance(item, str) and item.startswith("-")
            yield self.value(item, name if isinstance(item, str) and not is_flag else "", key)
            name = item if is_flag and "=" not in item else own  # ["--password", "..."]

    def _arguments(self, words: list[str]) -> list[str]:
        """Hold what only the words before it show to be a credential, as in `mysql -pVALUE`."""
        line, starts = " ".join(words), [*accumulate((len(word) + 1 for word in words), initial=0)]
        for start, _ in credential_spans(line):
            index = bisect_right(starts, start) - 1
            word, at, lead = words[index], start - starts[index], line[max(0, start - _MAX_LEAD) : start]
            if not re.search(rf"\s|{MARKER.pattern}", word):  # any other may be a script, and has been searched
                length = _length_in_script(lead, word[at:], "")
                length = len(word) if length and not _STARTS_A_SHELL.search(lead) else length
                words[index] = hold_spans(word, [(at, at + length)], self._hold)
        return words


def _is_secret(mapping: Json) -> bool:
    """Return whether it is a Secret itself, rather than a reference to one."""
    return str(mapping.get("kind")).lower() == "secret" and "metadata" in mapping


def _only_names(value: Any) -> bool:
    if isinstance(value, dict | list):
        return all(map(_only_names, value.values() if isinstance(value, dict) else value))
    return "://" not in str(value)


def _secret_values(data: Any) -> Iterator[str]:
    if isinstance(data, dict) and _is_secret(data):
        fields = (entries for field in SECRET_FIELDS if isinstance(entries := data.get(field), dict))
        for value in (value for entries in fields for value in entries.values() if isinstance(value, str)):
            yield from (value, decoded(value))
    elif isinstance(data, dict | list):
        for each in data.values() if isinstance(data, dict) else data:
            yield from _secret_values(each)


def _encodes_a_secret(text: str) -> bool:
    return len(text) >= 24 and any(credential_spans(decoded(text)))


def _safe_spans(text: str, is_data: bool) -> Iterator[Span]:
    """Yield the credentials in a string, each cut short where something else may begin."""
    searched = 0  # how far the text has been searched a second time
    for start, end in credential_spans(text):
        lead, value = text[max(0, start - _MAX_LEAD) : start].rpartition("\n")[2], text[start:end]
        if is_data:
            quoted = lead.endswith(("'", '"')) or "\n" in value
            length = len(value) if quoted else _length_before(_NEXT_KEY, value)
        elif value.startswith("-----BEGIN") or not lead.strip():  # a key, or a block: only its encoded lines
            yield from ((start + line.start(1), start + line.end(1)) for line in _ENCODED_LINES.finditer(value))
            continue
        else:
            length = _length_in_script(lead, value.partition("\n")[0], text[end : end + 1])
        yield start, start + length
        if length < len(value):  # what was cut off may lead up to the next credential
            for piece in _COMMAND.finditer(text, max(start + length, searched), end + _MAX_LEAD):
                if piece.start() >= end:
                    break
                searched = piece.end()
                yield from _spans_in_command(piece[0], piece.start())


def _spans_in_command(command: str, offset: int) -> Iterator[Span]:
    for start, end in credential_spans(command):
        length = _length_in_script(
            command[max(0, start - _MAX_LEAD) : start], command[start:end], command[end : end + 1]
        )
        yield offset + start, offset + start + length


def _length_in_script(lead: str, value: str, following: str) -> int:
    """Return how much of `value` a shell would take for one plain value. `lead` is its line up to there."""
    if re.search(r"\w= $", lead):  # `PASSWORD= reboot` runs reboot
        return 0
    is_quoted = lead[-1:] in ("'", '"') and following == lead[-1] and _CLOSED_QUOTES.fullmatch(lead[:-1])
    if is_quoted and not (_STARTS_A_SHELL.search(lead) or _RUNS_IN_QUOTES.search(value)):
        return len(value)
    end = _SHELL_SYNTAX if _SETTING.fullmatch(lead) else _WORD_END
    return len(value[: min(_length_before(end, value), _length_before(_NEXT_KEY, value))].rstrip())


def _length_before(pattern: re.Pattern[str], text: str) -> int:
    return found.start() if (found := pattern.search(text)) else len(text)

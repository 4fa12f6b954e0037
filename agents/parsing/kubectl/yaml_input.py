"""Reads a manifest or a patch that came through chat.

A document that is valid as it was typed is read as kubectl reads it. Any other gets only the repairs that it needs.
Both leave notes for the card, which give line numbers and never values.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from agents.parsing.kubectl.yaml_repair import Repair, repaired, tab_widths
from agents.parsing.text import INVISIBLE
from core.errors import KubehandError, Refusal
from core.secret_names import SECRET_NAME
from core.wording import series, shorten
from core.yaml_text import Size, YamlError, load_as_text, load_documents, split_documents

MAX_REPAIRED_DOCUMENTS = 200

Rejects = Callable[[list[Any]], bool]  # whether the cluster finds these documents invalid

_MAY_HOLD_SECRETS = re.compile(r"""Secret\b|stringData|\bvalue["']?:""")
_NOT_A_KEY = re.compile(f"^[\xa0{INVISIBLE}]|^[–—•]\\s|:\xa0")
_NOT_A_NAME = re.compile(f"^[“”‘’\xa0]|\xa0$|[{INVISIBLE}]|```")


@dataclass(frozen=True)
class ParsedYaml:
    documents: list[Any]
    notes: list[str]


@dataclass(frozen=True)
class _Attempt:
    """One way to read a document."""

    text: str
    documents: list[Any]
    duplicates: list[tuple[str, int]]
    error: YamlError | None = None


def read_yaml(text: str, rejects: Rejects = lambda _: False, name: str = "the YAML") -> ParsedYaml:
    """Return the documents, and what an approver should know of how they were read.

    `rejects` is asked only about a document that parses and that a repair would give other values.
    """
    reader = _DocumentReader(rejects)
    for line, part in split_documents(text):
        reader.read(part, line)
    return ParsedYaml(reader.documents, reader.notes(name))


class _DocumentReader:
    def __init__(self, rejects: Rejects) -> None:
        self.documents: list[Any] = []
        self._rejects, self._size, self._doubtful = rejects, Size(), 0
        self._done: dict[Repair, list[int]] = defaultdict(list)
        self._left: dict[Repair, list[int]] = defaultdict(list)
        self._duplicates: list[tuple[str, int]] = []

    def read(self, text: str, line: int) -> None:
        chosen = _attempt(text, line)
        if repaired(text, set(Repair), 2) != text:
            chosen = self._least_repaired(chosen, line)
        if error := chosen.error:
            lines = text.split("\n")
            quoted = lines[max(0, min(error.line - line, len(lines) - 1))].strip()
            if re.search(r"Secret\b|stringData", text):  # any value there, and any line without a key, may be secret
                quoted = f"{key[0]} …" if (key := re.match(r"[\w.-]++:(?= )", quoted)) else ""
            raise KubehandError(f"{error} That line reads: {shorten(quoted, 80)}" if quoted else str(error))
        self._size.add(chosen.documents)
        self.documents += chosen.documents
        self._duplicates += chosen.duplicates

    def notes(self, name: str) -> list[str]:
        notes = []
        if self._done:
            done = "; ".join(f"{repair.done} {_on(lines)}" for repair, lines in self._done.items())
            notes.append(f"I repaired {name}, which was not valid as typed: {done}.")
        for repair, lines in self._left.items():
            notes.append(
                f"The {repair.left} {_on(lines)} of {name} are kept as part of a key or value, as kubectl would keep "
                "them. If chat put them there, retype them and send it again."
            )
        if self._duplicates:
            keys = series([f"{shorten(key, 40)} (line {line})" for key, line in self._duplicates], limit=5)
            notes.append(f"A key appears twice in {name}, and the last value counts, as in kubectl: {keys}.")
        return notes

    def _least_repaired(self, typed: _Attempt, line: int) -> _Attempt:
        """Start from all the repairs, and drop each that the document is valid without."""

        def after(repairs: Collection[Repair], tab: int) -> str:
            return repaired(typed.text, repairs, tab)

        attempts = {tab: _attempt(after(set(Repair), tab), line) for tab in tab_widths(typed.text)}
        tab, best = max(attempts.items(), key=lambda each: each[1].error.line if each[1].error else float("inf"))
        if best.error:
            return best if typed.error else typed
        if not typed.error and typed.documents == best.documents:
            return typed
        self._doubtful += 1
        if self._doubtful > MAX_REPAIRED_DOCUMENTS:
            raise Refusal(f"More than {MAX_REPAIRED_DOCUMENTS} documents may need repair; send them in smaller parts.")
        needed, valid_as_typed = set(Repair), self._is_valid(typed)
        for repair in Repair:
            if (text := after(needed - {repair}, tab)) == best.text:
                continue
            fewer, lines = typed if text == typed.text else _attempt(text, line), _changed(text, best.text, line)
            same = not fewer.error and fewer.documents == best.documents
            if same or valid_as_typed or (fewer is not typed and self._is_valid(fewer)):
                if not same:
                    self._left[repair] += lines
                needed, best = needed - {repair}, fewer
            else:
                self._done[repair] += lines
                if repair is Repair.HARD_SPACES and (
                    inside := _changed(best.text, best.text.replace("\xa0", ""), line)
                ):
                    self._left[repair] += inside
        return typed if valid_as_typed else best

    def _is_valid(self, attempt: _Attempt) -> bool:
        return not (attempt.error or any(map(_is_misread, attempt.documents)) or self._rejects(attempt.documents))


def _attempt(text: str, line: int) -> _Attempt:
    duplicates: list[tuple[str, int]] = []
    try:
        documents = load_documents(text, lambda *found: duplicates.append(found), line)
        if _MAY_HOLD_SECRETS.search(text):
            with suppress(YamlError, ValueError):  # JSON that is not also YAML keeps its numbers
                documents = _with_secrets_as_text(documents, load_as_text(text))
    except YamlError as error:
        return _Attempt(text, [], [], error)
    return _Attempt(text, documents, duplicates)


def _with_secrets_as_text(value: Any, typed: Any, secret: bool = False) -> Any:
    """Return `value` in which a secret such as `pin: 0123` is the text in `typed`, rather than a number."""
    if isinstance(value, list):
        return [_with_secrets_as_text(*pair) for pair in zip(value, typed, strict=True)]
    if not isinstance(value, dict):
        return typed if secret and isinstance(value, int | float) else value
    fields = ["stringData", *["data"] * (value.get("kind") == "Secret")]
    fields += ["value"] if SECRET_NAME.search(str(value.get("name"))[-100:]) else []
    pairs = zip(value.items(), typed.values(), strict=True)
    return {key: _with_secrets_as_text(each, text, secret or key in fields) for (key, each), text in pairs}


def _is_misread(document: Any) -> bool:
    """Return whether it parsed only by accident: indentation became a key, or chat's characters name the object."""
    if not isinstance(document, dict | list):
        return True
    waiting = [document]
    while waiting:
        if isinstance(value := waiting.pop(), dict) and any(map(_NOT_A_KEY.search, value)):
            return True
        if isinstance(value, dict) and any(_NOT_A_NAME.search(image) for image in _images(value)):
            return True
        waiting += value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    items = document.get("items") if isinstance(document, dict) else document
    objects = [each for each in (document, *(items if isinstance(items, list) else ())) if isinstance(each, dict)]
    return any(isinstance(name, str) and _NOT_A_NAME.search(name) for each in objects for name in _names(each))


def _names(obj: dict[str, Any]) -> list[Any]:
    metadata = obj["metadata"] if isinstance(obj.get("metadata"), dict) else {}
    labels = metadata["labels"] if isinstance(metadata.get("labels"), dict) else {}
    return [*obj, obj.get("apiVersion"), obj.get("kind"), *metadata, *metadata.values(), *labels, *labels.values()]


def _images(spec: dict[str, Any]) -> list[str]:
    """Return the images of a pod spec. The API server takes any text for one, though no node could pull it."""
    lists = [each for field in ("containers", "initContainers") if isinstance(each := spec.get(field), list)]
    return [str(container.get("image")) for each in lists for container in each if isinstance(container, dict)]


def _changed(before: str, after: str, first_line: int) -> list[int]:
    pairs = zip(before.split("\n"), after.split("\n"), strict=True)
    return [line for line, (old, new) in enumerate(pairs, first_line) if old != new]


def _on(lines: list[int]) -> str:
    return f"on line{'s' * (len(lines) > 1)} {series([*map(str, lines)], limit=8)}"

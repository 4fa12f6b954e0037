"""The `KEY=VALUE` entries of a Secret, a ConfigMap, an environment or annotations, with each value as it was typed.

A sentence has no firm rules for where a value ends. Where a comma or a full stop may or may not be part of it, the
person is asked. A value in quotes is never in doubt.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from agents.parsing.english.words import KEY
from core.errors import KubehandError, Question
from core.secret_names import is_secret_setting
from core.tool_call import Calls

Pairs = list[tuple[str, str]]


class TypedPair(NamedTuple):
    key: str
    value: str  # as typed; unless it was quoted, it may end in the sentence's punctuation or hold further entries
    quoted: bool = False
    before: str = ""  # what follows it: another "entry", a "place" such as "in shop", or "" for the sentence's end


class Doubt(NamedTuple):
    question: str
    readings: dict[str, Pairs]  # by a button's label, which shows no value


def plain_pairs(entries: Sequence[TypedPair]) -> Pairs:
    """Return the pairs of labels or selectors, in which a comma or final punctuation cannot be part of a value."""
    return [
        pair
        for key, value, quoted, _ in entries
        for pair in ([(key, value)] if quoted else _split(key, value.rstrip(",.;!?"), ",;"))
    ]


def calls_with(entries: Sequence[TypedPair], build: Callable[[dict[str, str]], Calls], secret: bool = False) -> Calls:
    """Return the calls that `build` makes of the values. If one is in doubt, raise a `Question` that offers both."""
    found = [_read(each, secret) for entry in entries for each in _apart(entry)]
    doubts = [each for each in found if isinstance(each, Doubt)]

    def calls(choice: Pairs) -> Calls:
        return build(unique([pair for each in found for pair in (choice if isinstance(each, Doubt) else each)]))

    if len(doubts) > 1:
        raise _unclear()
    for question, readings in doubts:
        raise Question(question, {label: calls(pairs) for label, pairs in readings.items()})
    return calls([])


def unique(pairs: Pairs) -> dict[str, str]:
    """Return the pairs as a mapping. Raises if a key has two values, since one of them would be lost."""
    values = dict(pairs)
    if twice := next((key for key, value in pairs if values[key] != value), None):
        raise KubehandError(f"That gives {twice} twice; give it once, with quotes around a value that has a comma.")
    return values


def _apart(entry: TypedPair) -> Iterator[TypedPair]:
    """Yield the entries of `a=1,b=2`, as far as a comma evidently starts a key: after a simple value, in like case."""
    while not entry.quoted and (first := re.fullmatch(rf"([^=,;]*=*),({KEY})=(.*)", entry.value)):
        if "://" in first[1] or entry.key.isupper() != first[2].isupper():
            break
        yield TypedPair(entry.key, first[1], quoted=True)
        entry = entry._replace(key=first[2], value=first[3])
    yield entry


def _read(entry: TypedPair, secret: bool) -> Pairs | Doubt:
    key, value = entry.key, entry.value
    endings = [value] if entry.quoted else _endings(entry, secret or is_secret_setting(key))
    apart = [] if entry.quoted else _further_keys(key, endings[0])
    if len(endings) > 1 and apart:
        raise _unclear()
    if len(endings) > 1:
        question = f"The entry for {key} ends in punctuation. Is that part of the value?"
        return Doubt(question, {"Keep it": [(key, value)], "Leave it out": [(key, endings[1])]})
    if apart:
        question = f"Is all that follows {key} its value, or does it hold further keys?"
        return Doubt(question, {"One value": [(key, endings[0])], "Separate keys": apart})
    return [(key, endings[0])]


def _endings(entry: TypedPair, secret: bool) -> list[str]:
    """Return the value with its last character, or without it if that is the sentence's; both if it may be either."""
    value, before = entry.value, entry.before
    mark, is_plain = value[-1:], not secret and re.fullmatch(r"(.*=)?[\w-]+.", value)
    if mark == ",":
        return [value, value[:-1]] if secret and before != "entry" else [value[:-1]]
    if (mark in (".", "?") and not before) or (mark == ";" and value.count(";") == 1):
        return [value[:-1]] if is_plain else [value, value[:-1]]
    return [value]


def _further_keys(key: str, value: str) -> Pairs:
    """Return the pairs that `opts=a=1,b=2` or `a=1;b=2` may be. A connection string or `a=1,2` has none."""
    by_comma, otherwise = _split(key, value, ","), _split(key, value, "; ")
    if len(by_comma) > 1:
        return by_comma
    return otherwise if len(otherwise) > 1 and not re.search("=|://", otherwise[0][1]) else []


def _split(key: str, value: str, separators: str) -> Pairs:
    pieces = [key, *re.split(f"[{separators}] ?({KEY})=", value)]
    return [*zip(pieces[::2], pieces[1::2], strict=True)]


def _unclear() -> Question:
    return Question('I cannot tell where each value ends. Send it again with the values in quotes, as in `a="1,2"`.')

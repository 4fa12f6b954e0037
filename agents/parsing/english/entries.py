"""The `KEY=VALUE` entries of a Secret, a ConfigMap, an environment or annotations, with each value as it was typed.

A sentence has no firm rules for where a value ends. Where a comma or a full stop may or may not be part of it, the
person is asked. A value in quotes is never in doubt.
"""

import re
from collections.abc import Callable, Sequence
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
    found = [_read(entry, secret) for entry in entries]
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


def _read(entry: TypedPair, secret: bool) -> Pairs | Doubt:
    key, value = entry.key, entry.value
    if entry.quoted:
        return [(key, value)]
    last_key, last_value = _split(key, value, ",")[-1]
    secret = secret or is_secret_setting(key) or is_secret_setting(last_key)
    endings = _endings(value, last_value, entry.before, secret)
    splits = [_splits(key, each) for each in endings]
    if len(splits) > 1:
        if len(splits[0]) > 1:
            raise _unclear()
        question = f"The entry for {key} ends in punctuation. Is that part of the value?"
        return Doubt(question, {"Keep it": splits[0][0], "Leave it out": splits[1][0]})
    if len(splits[0]) > 1:
        question = f"Is all that follows {key} its value, or does it hold further keys?"
        return Doubt(question, {"One value": splits[0][0], "Separate keys": splits[0][1]})
    return splits[0][0]


def _endings(value: str, last_value: str, before: str, secret: bool) -> list[str]:
    """Return the value with its last character, or without it if that is the sentence's; both if it may be either."""
    mark, is_plain = value[-1:], not secret and re.fullmatch(r"[\w-]*.", last_value)
    if mark == ",":
        return [value, value[:-1]] if secret and before != "entry" else [value[:-1]]
    if (mark in (".", "?") and not before) or (mark == ";" and value.count(";") == 1):
        return [value[:-1]] if is_plain else [value, value[:-1]]
    return [value]


def _splits(key: str, value: str) -> list[Pairs]:
    """Return one pair for `a=1,2` and two for `a=1,b=2`. For `opts=a=1,b=2` return both readings, the whole first."""
    whole, by_comma = [(key, value)], _split(key, value, ",")
    if len(by_comma) == 1:
        apart = _split(key, value, "; ")
        return [whole] if len(apart) == 1 or re.search("=|://", apart[0][1]) else [whole, apart]
    are_simple = not any(re.search(r"=[^=]|[,;?]|://", each) for _, each in by_comma[:-1])
    are_alike = len({each.isupper() for each, _ in by_comma}) == 1
    return [by_comma] if are_simple and are_alike else [whole, by_comma]


def _split(key: str, value: str, separators: str) -> Pairs:
    pieces = [key, *re.split(f"[{separators}] ?({KEY})=", value)]
    return [*zip(pieces[::2], pieces[1::2], strict=True)]


def _unclear() -> Question:
    return Question('I cannot tell where each value ends. Send it again with the values in quotes, as in `a="1,2"`.')

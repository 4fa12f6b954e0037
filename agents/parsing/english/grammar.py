"""The notation that patterns are written in, and the search for every way in which one fits a message.

    word            that word                      a|b           either
    [a]             optional                       (a b|c)       a group
    <trouble>       an entry of the vocabulary     up:(a|b)      also records, as `up`, its last word
    {number}        a slot                         {old:number}  the same, under another name
    a & b & [c]     these parts, in any order

Between any two words there may be asides, such as "please" or "in shop". Each fit has a cost, which grows with what
was skipped or guessed, so that the most literal reading is tried first.
"""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple

from agents.parsing.english.slots import SLOTS
from agents.parsing.english.vocabulary import VOCABULARY
from agents.parsing.english.words import Word

MAX_STEPS = 150_000  # for one message, over all patterns

Values = tuple[tuple[str, Any], ...]
States = dict[tuple[int, Values], float]  # (next word, what the slots hold) -> cost

_NOTATION = re.compile(r"\w+:(?=[(<])|[()\[\]|&]|<[\w-]+>|\{[\w:]+\}|[^\s()\[\]|&<{]+")


class Aside(NamedTuple):
    end: int
    cost: float
    values: Values = ()


class Fit(NamedTuple):
    cost: float
    values: Values


class TooTangled(Exception):
    """The message can be read in so many ways that it is not a plain request."""


@dataclass
class Sentence:
    """A message's words, and for each position the places that asides lead on to, itself included."""

    words: Sequence[Word]
    hops: Sequence[Sequence[Aside]]
    steps: int = 0
    _slots: dict[tuple[str, int], list[tuple[int, Any, float]]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.keys = {word.key for word in self.words}

    def slot(self, kind: str, at: int) -> list[tuple[int, Any, float]]:
        if (kind, at) not in self._slots:
            self._slots[kind, at] = [*SLOTS[kind](self.words, at)]
        return self._slots[kind, at]

    def could_hold(self, node: "GrammarNode") -> bool:
        return not any(map(self.keys.isdisjoint, node.needs))

    def onward(self, states: States) -> Iterable[tuple[int, Values, float]]:
        for (at, values), cost in states.items():
            self.steps += len(self.hops[at])
            if self.steps > MAX_STEPS:
                raise TooTangled
            for hop in self.hops[at]:
                yield hop.end, values + hop.values, cost + hop.cost


class GrammarNode:
    # A message that fits has a word from each of these sets, which rules out most patterns at a glance.
    needs: tuple[frozenset[str], ...] = ()

    def advance(self, sentence: Sentence, states: States) -> States:
        raise NotImplementedError


def _keep(states: States, at: int, values: Values, cost: float) -> None:
    if cost < states.get((at, values), float("inf")):
        states[at, values] = cost


@dataclass(eq=False)
class _OneOf(GrammarNode):
    keys: frozenset[str]

    def __post_init__(self) -> None:
        self.needs = (self.keys,)

    def advance(self, sentence: Sentence, states: States) -> States:
        after: States = {}
        for at, values, cost in sentence.onward(states):
            if at < len(sentence.words) and sentence.words[at].key in self.keys:
                _keep(after, at + 1, values, cost)
        return after


@dataclass(eq=False)
class _Slot(GrammarNode):
    name: str
    kind: str

    def advance(self, sentence: Sentence, states: States) -> States:
        after: States = {}
        for at, values, cost in sentence.onward(states):
            for end, value, extra in sentence.slot(self.kind, at) if at < len(sentence.words) else ():
                _keep(after, end, (*values, (self.name, value)), cost + extra)
        return after


@dataclass(eq=False)
class _Named(GrammarNode):
    name: str
    inner: GrammarNode

    def __post_init__(self) -> None:
        self.needs = self.inner.needs

    def advance(self, sentence: Sentence, states: States) -> States:
        after: States = {}
        for (at, values), cost in self.inner.advance(sentence, states).items():
            _keep(after, at, (*values, (self.name, sentence.words[at - 1].key)), cost)
        return after


@dataclass(eq=False)
class _Series(GrammarNode):
    parts: Sequence[GrammarNode]

    def __post_init__(self) -> None:
        self.needs = tuple(words for part in self.parts for words in part.needs)

    def advance(self, sentence: Sentence, states: States) -> States:
        for part in self.parts:
            states = states and part.advance(sentence, states)
        return states


@dataclass(eq=False)
class _Choice(GrammarNode):
    options: Sequence[GrammarNode]

    def __post_init__(self) -> None:
        # Whichever option fits, the message has a word from its first set and one from its last.
        needs = [option.needs for option in self.options]
        ends = (0, -1) if all(needs) else ()
        self.needs = tuple(frozenset().union(*(each[end] for each in needs)) for end in ends)

    def advance(self, sentence: Sentence, states: States) -> States:
        after: States = {}
        for option in filter(sentence.could_hold, self.options):
            for (at, values), cost in option.advance(sentence, states).items():
                _keep(after, at, values, cost)
        return after


@dataclass(eq=False)
class _Optional(GrammarNode):
    inner: GrammarNode

    def advance(self, sentence: Sentence, states: States) -> States:
        after = dict(states)
        if sentence.could_hold(self.inner):
            for (at, values), cost in self.inner.advance(sentence, states).items():
                _keep(after, at, values, cost)
        return after


class _AnyOrder(_Series):
    def advance(self, sentence: Sentence, states: States) -> States:
        parts = [part.inner if isinstance(part, _Optional) else part for part in self.parts]
        needed = {index for index, part in enumerate(self.parts) if not isinstance(part, _Optional)}
        usable = [index for index, part in enumerate(parts) if sentence.could_hold(part)]
        after: States = {}
        reached: dict[frozenset[int], States] = {frozenset(): states}
        while reached:
            further: dict[frozenset[int], States] = {}
            for used, so_far in reached.items():
                for (at, values), cost in so_far.items() if needed <= used else ():
                    _keep(after, at, values, cost)
                for index in (each for each in usable if each not in used):
                    for (at, values), cost in parts[index].advance(sentence, so_far).items():
                        _keep(further.setdefault(used | {index}, {}), at, values, cost)
            reached = further
        return after


def fits(pattern: str, sentence: Sentence) -> list[Fit]:
    """Return every way in which the pattern accounts for the whole sentence."""
    node = compiled(pattern)
    if not sentence.could_hold(node):
        return []
    ends = sentence.onward(node.advance(sentence, {(0, ()): 0}))
    return [Fit(cost, values) for at, values, cost in ends if at == len(sentence.words)]


def spans(pattern: str, sentence: Sentence, start: int) -> list[Aside]:
    """Return every way in which the pattern accounts for some words from `start` on."""
    node = compiled(pattern)
    found = node.advance(sentence, {(start, ()): 0}) if sentence.could_hold(node) else {}
    return [Aside(at, cost, values) for (at, values), cost in found.items() if at > start]


def with_asides(words: Sequence[Word], asides: Mapping[int, Sequence[Aside]]) -> Sentence:
    """Return a sentence in which these asides, by the position where each starts, may be skipped."""
    hops: list[list[Aside]] = [[Aside(at, 0)] for at in range(len(words) + 1)]
    for at in reversed(range(len(words))):
        best: States = {(at, ()): 0}
        for aside in asides.get(at, ()):
            for hop in hops[aside.end]:
                if len(values := aside.values + hop.values) <= 3:
                    _keep(best, hop.end, values, aside.cost + hop.cost)
        hops[at] = [Aside(end, cost, values) for (end, values), cost in best.items()][:200]
    return Sentence(words, hops)


@cache
def compiled(pattern: str) -> GrammarNode:
    """Return the parsed notation. Raises `ValueError` or `KeyError` for a mistake in the notation."""
    tokens = _NOTATION.findall(pattern)[::-1]
    node = _any_order(tokens)
    if tokens:
        raise ValueError(f"Unexpected {tokens[-1]} in the pattern {pattern!r}.")
    return node


def _separated(tokens: list[str], mark: str, parse: Callable[[list[str]], GrammarNode]) -> list[GrammarNode]:
    found = [parse(tokens)]
    while tokens and tokens[-1] == mark:
        tokens.pop()
        found.append(parse(tokens))
    return found


def _any_order(tokens: list[str]) -> GrammarNode:
    parts = _separated(tokens, "&", _choice)
    return parts[0] if len(parts) == 1 else _AnyOrder(parts)


def _choice(tokens: list[str]) -> GrammarNode:
    found = _separated(tokens, "|", _series)
    options = [option for option in found if not isinstance(option, _OneOf)]
    if keys := [key for option in found if isinstance(option, _OneOf) for key in option.keys]:
        options.append(_OneOf(frozenset(keys)))
    return options[0] if len(options) == 1 else _Choice(options)


def _series(tokens: list[str]) -> GrammarNode:
    parts = []
    while tokens and tokens[-1] not in ")]|&":
        parts.append(_atom(tokens))
    return parts[0] if len(parts) == 1 else _Series(parts)


def _atom(tokens: list[str]) -> GrammarNode:
    token = tokens.pop()
    if token in "([":
        inner = _any_order(tokens)
        if not tokens or tokens.pop() != {"(": ")", "[": "]"}[token]:
            raise ValueError(f"A pattern leaves a {token} open.")
        return inner if token == "(" else _Optional(inner)
    if token.startswith("<"):
        return compiled(VOCABULARY[token[1:-1]])
    if token.startswith("{"):
        name, _, kind = token[1:-1].partition(":")
        if (kind or name) not in SLOTS:
            raise KeyError(token)
        return _Slot(name, kind or name)
    return _Named(token[:-1], _atom(tokens)) if token.endswith(":") else _OneOf(frozenset([token]))

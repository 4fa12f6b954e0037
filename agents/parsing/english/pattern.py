"""How a phrasing is declared, and how a message is matched against all of them.

A phrasing is a function with patterns, in any module of `phrasings/`. It is given what was `Match`, and returns tool
calls, a `Reply` or a `Turn`; or `None` to let the next reading have the message.
"""

import importlib
import pkgutil
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Literal, NamedTuple

from agents.parsing.english import patterns as declared
from agents.parsing.english.grammar import Aside, Sentence, TooTangled, Values, fits, spans, with_asides
from agents.parsing.english.vocabulary import FILLER
from agents.parsing.english.words import Word
from agents.turn import Turn
from core.reply import Reply
from core.tool_call import ToolCall

if TYPE_CHECKING:
    from agents.parsing.english.match import Match

MAX_READINGS = 24

Outcome = ToolCall | Sequence[ToolCall] | Reply | Turn | None
Handler = Callable[["Match"], Outcome]
Manner = Literal["read", "change", "command"]


@dataclass(frozen=True)
class Pattern:
    manner: Manner
    patterns: tuple[str, ...]
    example: str  # offered to someone whose message was not understood, and checked by the tests
    handler: Handler
    broad: bool = False  # gives way to any other that fits as well


class Candidate(NamedTuple):
    cost: float
    phrasing: Pattern
    values: Values


def _declaring(
    manner: Manner, patterns: tuple[str, ...], example: str, broad: bool = False
) -> Callable[[Handler], Pattern]:
    return lambda handler: Pattern(manner, patterns, example, handler, broad)


def reads(*patterns: str, example: str, broad: bool = False) -> Callable[[Handler], Pattern]:
    """Harmless, so filler words may come anywhere."""
    return _declaring("read", patterns, example, broad)


def changes(*patterns: str, example: str) -> Callable[[Handler], Pattern]:
    """Proposes a plan and does nothing else. Every word must be accounted for, and "and" can join two of them."""
    return _declaring("change", patterns, example)


def commands(*patterns: str, example: str) -> Callable[[Handler], Pattern]:
    """As strict as a change, for something that takes effect at once, such as choosing the thread's cluster."""
    return _declaring("command", patterns, example)


@cache
def all_patterns() -> tuple[Pattern, ...]:
    modules = pkgutil.iter_modules(declared.__path__, f"{declared.__name__}.")
    values = (value for module in modules for value in vars(importlib.import_module(module.name)).values())
    return tuple(dict.fromkeys(value for value in values if isinstance(value, Pattern)))


def readings(words: Sequence[Word], clusters: Collection[str], manners: Collection[Manner]) -> list[Candidate]:
    """The most literal first. Whether its names exist is not known yet."""
    found: dict[tuple[Pattern, frozenset[tuple[str, object]]], Candidate] = {}
    try:
        strict = sentence(words, clusters)
        loose = sentence(words, clusters, loosely=True) if "read" in manners else strict
        for phrasing in (each for each in all_patterns() if each.manner in manners):
            for pattern in phrasing.patterns:
                for cost, values in fits(pattern, loose if phrasing.manner == "read" else strict):
                    key = phrasing, frozenset(values)
                    if key not in found or cost < found[key].cost:
                        found[key] = Candidate(cost, phrasing, values)
    except TooTangled:
        return []
    return sorted(found.values(), key=_rank)[:MAX_READINGS]


def _rank(reading: Candidate) -> tuple[bool, float]:
    """A strict phrasing accounts for every word, which makes it a better fit than any read."""
    return reading.phrasing.manner == "read", reading.cost + reading.phrasing.broad / 2


def sentence(words: Sequence[Word], clusters: Collection[str], loosely: bool = False) -> Sentence:
    """The words, with whatever a phrasing may pass over marked as asides."""
    bare = with_asides(words, {})
    asides: dict[int, list[Aside]] = {}
    opening = {0}  # "can you" asks for what follows only at the start
    for at, word in enumerate(words):
        polite = spans("<courtesy>", bare, at)
        if loosely or at in opening:
            polite += spans("<greeting>|<request>", bare, at)
        if at in opening:
            opening |= {each.end for each in polite}
        closing = spans("<closing>|<purpose>", bare, at) if at else []
        asides[at] = [each._replace(cost=0.1) for each in (*polite, *closing)]
        asides[at] += [each._replace(cost=each.cost + 0.6) for each in spans("<place>", bare, at)]
        if word.key in clusters:
            asides[at].append(Aside(at + 1, 2.5, (("place", word.key),)))
        if loosely:
            asides[at] += spans("<everywhere>", bare, at)
            asides[at] += [each._replace(cost=each.cost + 2) for each in spans("(for|from|of|at) {place}", bare, at)]
            asides[at] += [each._replace(cost=2) for each in spans("let (me|us)", bare, at)]
            asides[at] += [Aside(at + 1, 1)] * (word.key in FILLER)
    return with_asides(words, asides)

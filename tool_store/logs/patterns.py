"""Folds log lines that differ only in their numbers, ids or one word, in a fixed amount of memory.

Errors are kept apart from other lines, so that no volume of routine output can crowd out the one that matters.
"""

import re
from collections import OrderedDict, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

MAX_PATTERNS = 300  # of errors, and again of other lines; the one seen longest ago makes room
MAX_LINE_LENGTH = 400
SHOWN_LENGTH = {True: 300, False: 160}  # of a pattern, by whether it is an error
VARIES = "<*>"

_VALUE = re.compile(r"(?<!\w)([^\W\d]*+\d\w*+(?>(?:[.:+-]\w++)*))")  # any word with a digit in it
_WORD_END = re.compile(r"([ ,])")
# How many lines must differ in one word before it counts as a value. "paid" and "declined" should stay apart.
_VARIANTS = {False: 5, True: 12}


@dataclass
class LogPattern:
    error: bool
    pieces: list[str]  # constant text and values, alternately
    count: int = 0
    last: str = ""  # when it was last seen
    pods: set[str] = field(default_factory=set)
    frames: list[str] = field(default_factory=list)  # the first and last indented lines under its latest occurrence

    @property
    def text(self) -> str:
        return "".join(self.pieces)

    def absorb(self, other: "LogPattern") -> None:
        self.pieces = _common(self.pieces, other.pieces)
        self.count += other.count
        self.pods |= other.pods
        if other.last > self.last:
            self.last, self.frames = other.last, other.frames


class PatternCounter:
    """The patterns of one container's log."""

    def __init__(self, pod: str) -> None:
        self._pod = pod
        self.forgotten = 0  # lines whose pattern had to make room
        self._tables: dict[bool, OrderedDict[tuple[str, ...], LogPattern]] = {False: OrderedDict(), True: OrderedDict()}

    def add(self, line: str, error: bool, when: str) -> LogPattern:
        pieces, table = _pieces(line), self._tables[error]
        key = tuple(pieces[::2])
        pattern = table.get(key)
        if pattern is None:
            pattern = table[key] = LogPattern(error, pieces, pods={self._pod})
            if len(table) > MAX_PATTERNS:
                self.forgotten += table.popitem(last=False)[1].count
        table.move_to_end(key)
        pattern.pieces, pattern.last, pattern.frames = _common(pattern.pieces, pieces), when, []
        pattern.count += 1
        return pattern

    @property
    def patterns(self) -> list[LogPattern]:
        return [pattern for table in self._tables.values() for pattern in table.values()]


def _pieces(line: str) -> list[str]:
    """Return the line's pieces. A long one is cut by the length of its constant text, whatever its values."""
    pieces, room = _VALUE.split(line[: MAX_LINE_LENGTH * 3]), MAX_LINE_LENGTH
    if len(line) > MAX_LINE_LENGTH:
        for index in range(0, len(pieces), 2):
            if len(pieces[index]) >= room:
                return [*pieces[:index], pieces[index][:room] + "…"]
            room = max(0, room - len(pieces[index]) - len(VARIES))
    return pieces


def merged(patterns: Iterable[LogPattern]) -> list[LogPattern]:
    """Return the patterns with equal ones, and those that differ in one word, joined. Most frequent first."""
    by_shape: dict[tuple[bool, tuple[str, ...]], LogPattern] = {}
    for pattern in patterns:
        if (known := by_shape.setdefault((pattern.error, tuple(pattern.pieces[::2])), pattern)) is not pattern:
            known.absorb(pattern)
    remaining = dict(enumerate(by_shape.values()))
    for first, *others in sorted(_near_twins(remaining), key=len, reverse=True):
        if first in remaining:
            twins = [index for index in others if index in remaining]
            if len(twins) + 1 >= _VARIANTS[remaining[first].error]:
                remaining[first].pieces = _WORD_END.split(remaining[first].text)
                for twin in map(remaining.pop, twins):
                    twin.pieces = _WORD_END.split(twin.text)
                    remaining[first].absorb(twin)
    return sorted(remaining.values(), key=lambda pattern: -pattern.count)


def _near_twins(patterns: dict[int, LogPattern]) -> list[list[int]]:
    groups: defaultdict[int, list[int]] = defaultdict(list)
    for index, pattern in patterns.items():
        words = _WORD_END.split("\0".join(pattern.pieces[::2]))
        if len(words) >= 5:  # three words; with fewer, too little would be left
            for place in range(0, min(len(words), 60), 2):
                groups[hash((pattern.error, place, *words[:place], *words[place + 1 :]))].append(index)
    return [group for group in groups.values() if len(group) > 1]


def _common(ours: list[str], theirs: list[str]) -> list[str]:
    return [mine if mine == other else VARIES for mine, other in zip(ours, theirs, strict=True)]

"""Flags as kubectl reads them: `--name=x`, `--name x`, `-n x`, `-nx`, `-it`, `--wait=false`, anywhere on the line."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from agents.parsing.kubectl.shell import ShellWord
from core.durations import parse_duration
from core.errors import KubehandError, Refusal
from core.wording import did_you_mean, series, shorten


class Flag(NamedTuple):
    name: str
    takes_value: bool


def declare(text: str) -> dict[str, Flag]:
    """Return the flags in `"selector|l= all"`, by spelling. `|` adds a spelling, and `=` says that a value follows."""
    flags: dict[str, Flag] = {}
    for entry in text.split():
        spellings = entry.removesuffix("=").split("|")
        flags |= {dashed(each): Flag(spellings[0], entry.endswith("=")) for each in spellings}
    return flags


def dashed(name: str) -> str:
    return f"-{name}" if len(name) == 1 else f"--{name}"


@dataclass
class Arguments:
    """What was typed. Reading a flag marks it, so that one which had no effect can be refused."""

    words: list[ShellWord] = field(default_factory=list)
    tail: list[ShellWord] = field(default_factory=list)  # after `--`
    given: dict[str, list[str]] = field(default_factory=dict)
    problems: list[KubehandError] = field(default_factory=list)
    read: set[str] = field(default_factory=set)

    def each(self, name: str) -> list[str]:
        self.read.add(name)
        return self.given.get(name, [])

    def text(self, name: str, default: str = "") -> str:
        return (self.each(name) or [default])[-1]

    def required(self, name: str) -> str:
        if value := self.text(name):
            return value
        raise KubehandError(f"That needs {dashed(name)}.")

    def items(self, name: str) -> tuple[str, ...]:
        """Return the values of a flag that may be repeated, or have commas."""
        return tuple(filter(None, (item.strip() for value in self.each(name) for item in value.split(","))))

    def pairs(self, name: str) -> dict[str, str]:
        return dict(pair(item, dashed(name)) for item in self.items(name))

    def on(self, name: str, default: bool = False) -> bool:
        value = self.text(name, str(default)).lower()
        if value not in ("true", "false", "1", "0", "t", "f"):
            raise self._bad_value(name, "true or false")
        return value in ("true", "1", "t")

    def number(self, name: str, least: int = 0) -> int | None:
        if not self.each(name):
            return None
        if not re.fullmatch(r"-?\d{1,10}", self.text(name)) or not least <= int(self.text(name)) < 2**31:
            raise self._bad_value(name, f"a whole number, {least} or more")
        return int(self.text(name))

    def seconds(self, name: str) -> int | None:
        if not self.each(name) or self.text(name) == "0":
            return None
        if (seconds := parse_duration(self.text(name))) is None:
            raise self._bad_value(name, "a duration such as 30s, 10m or 1h30m")
        return max(1, seconds)

    def choice(self, name: str, *choices: str) -> str:
        """Return the choice that was typed, ignoring case. The first is the default."""
        typed = self.text(name, choices[0]).lower()
        for each in choices:
            if each.lower() == typed:
                return each
        raise self._bad_value(name, series([each for each in choices if each], "or"))

    def _bad_value(self, name: str, expected: str) -> KubehandError:
        return KubehandError(f'{dashed(name)} takes {expected}, not "{shorten(self.text(name), 60)}".')


def pair(text: str, where: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not (key and equals):
        raise KubehandError(f'{where} takes KEY=VALUE, not "{shorten(text, 60)}".')
    return key, value


def parse(words: Sequence[ShellWord], flags: Mapping[str, Flag], program: str, refused: Mapping[str, str]) -> Arguments:
    """Sort the words into flags and the rest. What is wrong goes in `problems`, since they may be a sentence."""
    found, rest = Arguments(), iter(words)
    for word in rest:
        if word == "--":
            found.tail += rest
        elif word.startswith("-") and len(word) > 1:
            for spelling, value in _spelt(word, flags):
                if (flag := flags.get(spelling)) is None:
                    found.problems.append(_unknown(spelling, flags, program, refused))
                    break
                value = value if value is not None else next(rest, None) if flag.takes_value else "true"
                if value is None:
                    found.problems.append(KubehandError(f"{spelling} needs a value."))
                found.given.setdefault(flag.name, []).append(str(value or ""))
        else:
            found.words.append(word)
    return found


def _spelt(word: str, flags: Mapping[str, Flag]) -> Iterator[tuple[str, str | None]]:
    name, equals, value = word.partition("=")
    if word.startswith("--") or (len(name) > 4 and f"-{name}" in flags):  # `-namespace` is not `-n amespace`
        yield name, value if equals else None
        return
    for index, letter in enumerate(word[1:], 2):
        flag, rest = flags.get(f"-{letter}"), word[index:]
        if rest and (rest[0] == "=" or (flag and flag.takes_value)):
            yield f"-{letter}", rest.removeprefix("=")
            return
        yield f"-{letter}", None


def _unknown(spelling: str, flags: Mapping[str, Flag], program: str, refused: Mapping[str, str]) -> Refusal:
    if spelling in refused:
        return Refusal(f"I do not take {spelling}: {refused[spelling]}")
    hint = did_you_mean(spelling[:60], (each for each in flags if len(each) > 2))
    return Refusal(f"I do not know the flag {shorten(spelling, 60)} for {program}, so I did nothing.{hint}")

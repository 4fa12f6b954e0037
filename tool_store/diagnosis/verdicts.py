"""What a rule yields: each `Cause` that it found, `CLEAR`, or `NotChecked`.

A rule that yields nothing has ruled nothing out. Neither has one that found something, or that met a failed read, so a
rule may end with `yield CLEAR` once it has looked at everything.
"""

from dataclasses import dataclass

from tool_store.diagnosis.causes import Cause


@dataclass(frozen=True)
class Clear:
    check: str = ""  # by default, the rule's key in the table


@dataclass(frozen=True)
class NotChecked:
    gap: str = ""  # what was not looked at, and why; empty if that is not worth saying
    check: str = ""


CLEAR = Clear()

Verdict = Cause | Clear | NotChecked

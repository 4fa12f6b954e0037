"""All that a candidate may ask while it is being resolved. `agents.resolver` answers, and only ever reads."""

from typing import Protocol


class Lookup(Protocol):
    pass

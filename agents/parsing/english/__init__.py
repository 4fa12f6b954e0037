"""Plain words, understood with no model. docs/what-you-can-say.md lists them; `phrasing` says how to add one."""

from agents.parsing.english.suggesting import suggest
from agents.parsing.english.understanding import understand

__all__ = ["suggest", "understand"]

"""Plain words, understood with no model. docs/what-you-can-say.md lists them; `phrasing` says how to add one."""

from agents.commands.plain.suggesting import suggest
from agents.commands.plain.understanding import understand

__all__ = ["suggest", "understand"]

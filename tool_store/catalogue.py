"""Finds the built-in tools: a new one is a `@tool` function in any module of this package."""

import importlib
import pkgutil
from functools import cache
from typing import Any

import tool_store
from tool_store.tool import Tool


@cache
def built_in_tools() -> dict[str, Tool[Any]]:
    found = {}
    for module in pkgutil.walk_packages(tool_store.__path__, "tool_store."):
        for value in vars(importlib.import_module(module.name)).values():
            if isinstance(value, Tool):
                found[value.name] = value
    return dict(sorted(found.items()))

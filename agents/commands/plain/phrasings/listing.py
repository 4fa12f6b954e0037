"""Listing and showing objects."""

from agents.commands.plain.phrasing import Outcome, reads
from agents.commands.plain.said import Said
from tool_store.reading.get import Get, get


@reads("{kind:any_kind}", example="get pods in shop")
def list_kind(said: Said) -> Outcome:
    return get(Get(kind=said.kind()))

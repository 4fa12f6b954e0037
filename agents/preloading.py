"""Loads what the first message would otherwise wait for. A worker does this once, before it forks."""

from agents.parsing.english.grammar import compiled
from agents.parsing.english.pattern import all_patterns
from agents.parsing.english.spelling import known_words
from tool_store.catalogue import built_in_tools


def preload_parsers_and_tools() -> None:
    built_in_tools()
    for declared in all_patterns():
        for pattern in declared.wordings:
            compiled(pattern)
    known_words()

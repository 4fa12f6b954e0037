"""`import tool`, with a file or a code block. It is not an English pattern, since those see no files or long text."""

import re
import textwrap
from collections.abc import Iterator
from typing import NamedTuple

from agents.parsing.candidate import Candidate, Resolution
from agents.parsing.lookup import Lookup
from core.errors import Question
from core.request import TypedMessage
from core.tool_call import call

_IMPORT = re.compile(
    r"(?is)\s*(?:please )?import (?:(?:this|the|a|attached) ){0,2}tool\b(?: with)?((?: +\w+=[^\s`]*)*)"
    r"[ :.]*+\s*+(?:```(?:ya?ml\b)?(.*)```\s*)?"
)


class ToolImport(NamedTuple):
    definitions: list[str]
    parameters: dict[str, str]

    def resolve(self, lookup: Lookup) -> Resolution:
        if len(self.definitions) != 1:
            raise Question("Send `import tool` with one YAML file attached, or with the YAML in a code block.")
        return Resolution((call("import_tool", text=self.definitions[0], parameters=self.parameters),))


def parse(message: TypedMessage) -> Iterator[Candidate]:
    if found := _IMPORT.fullmatch(message.text):
        pasted = [textwrap.dedent(found[2])] if found[2] else []
        yield ToolImport([*message.files, *pasted], dict(pair.split("=", 1) for pair in found[1].split()))

"""Reads Kubehand's own files: the config and a tool's definition.

These never pass through kubectl, and are full of names. So they follow YAML 1.1, where `y`, `n` and `1e3` are text,
every key is the text that was typed, and a key that appears twice is an error.
"""

import re
from collections.abc import Hashable
from typing import Any

import yaml

from core.yaml_scalars import TAG
from core.yaml_text import Size, YamlError, check_characters, syntax_error

_PASTED = (
    (r"^ *\t", "it is indented with a tab; use spaces"),
    (r"^ *```", "it has a code fence; remove that line"),
    ("\xa0", "it has a hard space (U+00A0); retype it as a space"),
)


class _Loader(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.value != "<<":
                if key.value in seen:
                    raise YamlError(key.start_mark.line + 1, f"the key {key.value} appears twice")
                seen.add(key.value)
                key.tag = f"{TAG}str"
        return super().construct_mapping(node, deep)


# Dates and a bare `=` stay the text they were typed as.
for _tag in ("timestamp", "value", "binary"):
    _Loader.add_constructor(TAG + _tag, lambda _, node: node.value)


def load_own_file(text: str) -> list[Any]:
    """Return every document in `text` that is not empty."""
    check_characters(text)
    try:
        documents = [document for document in yaml.load_all(text, _Loader) if document is not None]
    except yaml.MarkedYAMLError as error:
        raise _with_cause(syntax_error(error), text) from None
    except (RecursionError, ValueError, KeyError, IndexError):
        raise YamlError(1, "it is nested too deeply, or a value does not fit its tag") from None
    Size().add(documents)
    return documents


def _with_cause(error: YamlError, text: str) -> YamlError:
    """Return an error that names a character from pasting, if its line or the one above has one."""
    lines = text.split("\n")
    for line in (error.line, error.line - 1):
        for pattern, problem in _PASTED if 0 < line <= len(lines) else ():
            if re.search(pattern, lines[line - 1]):
                return YamlError(line, problem)
    return error

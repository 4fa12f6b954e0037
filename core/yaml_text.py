"""YAML from people and for people: JSON-compatible values, no silently dropped keys, and errors with a line."""

from collections.abc import Hashable
from typing import Any

import yaml

from core.errors import KubehandError

MOST_VALUES = 100_000
MOST_CHARACTERS = 20_000_000


class YamlError(KubehandError):
    def __init__(self, line: int, problem: str) -> None:
        super().__init__(f"The YAML is broken at line {line}: {problem}.")
        self.line, self.problem = line, problem


class _Loader(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.value != "<<":
                if key.value in seen:
                    raise YamlError(key.start_mark.line + 1, f"the key {key.value} appears twice")
                seen.add(key.value)
                key.tag = "tag:yaml.org,2002:str"  # JSON keys are strings, `80:` and `on:` included
        return super().construct_mapping(node, deep)


# Dates and a bare `=` stay the text they were typed as, as they do in Kubernetes.
for _tag in ("timestamp", "value", "binary"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_tag}", lambda _, node: node.value)


def load_documents(text: str) -> list[Any]:
    """Every document in `text` that is not empty."""
    try:
        documents = [document for document in yaml.load_all(text, _Loader) if document is not None]
    except yaml.MarkedYAMLError as error:
        # For an unclosed quote or a key without its colon, the mistake is where scanning began.
        began = error.context_mark if "scanning" in (error.context or "") else None
        mark = began or error.problem_mark
        raise YamlError(mark.line + 1 if mark else 1, error.problem or "it cannot be read") from None
    except yaml.reader.ReaderError as error:
        raise YamlError(text.count("\n", 0, error.position) + 1, "it contains a control character") from None
    except (RecursionError, ValueError, KeyError, IndexError):
        raise YamlError(1, "it is nested too deeply, or a value does not fit its tag") from None
    _check_size(documents)
    return documents


def _check_size(documents: list[Any]) -> None:
    """Aliases let a few lines stand for billions of values, or for themselves."""
    waiting, seen, characters = list(documents), 0, 0
    while waiting:
        value, seen = waiting.pop(), seen + 1
        if seen + len(waiting) > MOST_VALUES:
            raise YamlError(1, f"it expands to more than {MOST_VALUES:,} values")
        texts = value if isinstance(value, dict | set) else (value,)
        characters += sum(len(text) for text in texts if isinstance(text, str))
        if characters > MOST_CHARACTERS:
            raise YamlError(1, f"it expands to more than {MOST_CHARACTERS:,} characters")
        if isinstance(value, dict | list | tuple):
            waiting.extend(value.values() if isinstance(value, dict) else value)


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


def _represent_text(dumper: _Dumper, text: str) -> yaml.ScalarNode:
    # Only double quotes escape what cannot be seen, such as a direction mark or YAML's other line breaks.
    style = '"' if not text.replace("\n", "").isprintable() else "|" if "\n" in text else None
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _represent_text)


def dump(value: Any) -> str:
    return yaml.dump(value, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=1_000_000)

"""All that a kubectl command may ask while it is being resolved. `agents.resolver.kubectl` answers, and only reads."""

from collections.abc import Sequence
from typing import Any, Protocol

from agents.parsing.lookup import ServedKind
from core.ref import Ref
from core.tool_call import ToolCall
from core.values import Json


class KubectlLookup(Protocol):
    @property
    def cluster(self) -> str:
        """The cluster that a command is about. Raises a `Question` if there are several and none was named."""

    @property
    def named_namespace(self) -> str | None:
        """The namespace of the command, the thread or the channel."""

    @property
    def namespace(self) -> str:
        """The namespace that kubectl would use: the named one, or else the kubeconfig's."""

    @property
    def has_model(self) -> bool:
        """Whether a message that is not understood goes to a model."""

    def at(self, cluster: str | None = None, namespace: str | None = None) -> "KubectlLookup":
        """Return the lookup for another cluster or namespace."""

    def is_kind(self, word: str) -> bool: ...

    def kind(self, word: str) -> ServedKind:
        """Return the kind with that name, or raise `NotFound`."""

    def called(self, kind: str, name: str) -> list[Ref]:
        """Return the objects in any namespace that have this name, which may be `KIND/NAME`."""

    def is_masked(self, value: str) -> bool:
        """Return whether a value was copied from a reply in which it was masked. Encoding would disguise that."""

    def objects(self, **selection: Any) -> list[Json]:
        """Return the objects that the fields of a `Selection` pick. A name that is missing raises `NotFound`."""

    def placed(self, documents: Sequence[Any], namespace: str) -> list[Json]:
        """Return the checked objects in these documents, each in its namespace. `namespace` is one that was named."""

    def check(self, calls: Sequence[ToolCall]) -> None:
        """Raise what these reads and proposals would raise, or the API server in a dry run. Nothing is kept."""

    def printed(self, dry_run: ToolCall) -> list[Json]:
        """Return the objects that a call of the `dry_run` tool would print."""

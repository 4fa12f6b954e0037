"""All that a kubectl command may ask while it is being resolved. `agents.resolver.kubectl` answers, and only reads."""

from collections.abc import Sequence
from typing import Any, Protocol

from core.tool_call import ToolCall
from core.values import Json


class ServedKind(Protocol):
    """A kind as the cluster serves it."""

    @property
    def group(self) -> str: ...
    @property
    def plural(self) -> str: ...
    @property
    def singular(self) -> str: ...
    @property
    def qualified(self) -> str: ...
    @property
    def subresources(self) -> list[str]: ...


class KubectlLookup(Protocol):
    @property
    def cluster(self) -> str:
        """The cluster that a command is about. Raises a `Question` if there are several and none was named."""

    @property
    def clusters(self) -> list[str]:
        """The clusters that this person may use here."""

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

    def homes(self, kind: str, name: str) -> list[str]:
        """Return the namespaces that have an object with that name, which may be `KIND/NAME`."""

    def objects(self, **selection: Any) -> list[Json]:
        """Return the objects that the fields of a `Selection` pick. A name that is missing raises `NotFound`."""

    def placed(self, documents: Sequence[Any], namespace: str) -> list[Json]:
        """Return the checked objects in these documents, each in its namespace. `namespace` is one that was named."""

    def check(self, calls: Sequence[ToolCall]) -> None:
        """Raise what these calls would raise. They can only read and propose, and what they return is dropped."""

    def preview(self, call: ToolCall) -> None:
        """Raise what the API server says of that change in a dry run."""

    def printed(self, dry_run: ToolCall) -> list[Json]:
        """Return the objects that a call of the `dry_run` tool would print."""

"""Which objects a call is about. Reads and changes share this, so they agree on what a name or a selector means."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from cluster.discovery import Resource
from cluster.errors import Forbidden
from cluster.reader import Reader
from core.errors import KubehandError
from core.values import Json
from core.wording import series
from tool_store.arguments import EVERYWHERE, Selection
from tool_store.context import Context


class Wanted(NamedTuple):
    """One read from the API server: an object, or with no name a list."""

    resource: Resource
    namespace: str
    name: str


def namespace_for(context: Context, given: str) -> str:
    """Return the namespace that a call means, or "" for all in the scope."""
    return "" if given == EVERYWHERE else given or context.namespace or ""


def kinds_called(reader: Reader, words: str) -> list[Resource]:
    """Return the kinds in a list such as `pods,svc`, or in a category such as `all`."""
    found: dict[str, Resource] = {}
    for word in filter(None, map(str.strip, words.split(","))):
        known = reader.discovery.resources()
        members = [] if any(each.is_called(word) for each in known) else [r for r in known if word in r.categories]
        for resource in members or [reader.resource(word)]:
            found.setdefault(resource.qualified, resource)
    if not found:
        raise KubehandError("Say which kind of object, such as pods or deployments.")
    return [*found.values()]


def wanted(context: Context, selection: Selection) -> list[Wanted]:
    """Return the reads that a selection takes. With no namespace, a name is looked for across the scope."""
    reader, namespace = context.reader, namespace_for(context, selection.namespace)
    if not selection.names:
        return [Wanted(r, namespace if r.namespaced else "", "") for r in kinds_called(reader, selection.kind)]
    if selection.selector or selection.field_selector or selection.all:
        raise KubehandError("Give either names or a selector (or --all), not both.")
    found = []
    for word in dict.fromkeys(selection.names):
        kind, _, name = word.rpartition("/")
        if not name:
            raise KubehandError(f'"{word}" names no object.')
        for resource in kinds_called(reader, kind or selection.kind):
            home = (namespace or _namespace_with(context, resource, name)) if resource.namespaced else ""
            found.append(Wanted(resource, home, name))
    return found


def objects(context: Context, selection: Selection) -> Iterator[Json]:
    reader = context.reader
    for resource, namespace, name in wanted(context, selection):
        if not name:
            yield from reader.list(resource, namespace, labels=selection.selector, fields=selection.field_selector)
        elif found := (reader.find if selection.ignore_missing else reader.get)(resource, name, namespace):
            yield found


def targets(context: Context, selection: Selection) -> list[Json]:
    """Return the objects to change. Raises if there is neither a name nor a selector, rather than return all."""
    if not (selection.names or selection.selector or selection.field_selector or selection.all):
        raise KubehandError(f"Say which {selection.kind}: give a name or a selector.")
    return [*objects(context, selection)]


def one(context: Context, kind: str, name: str, namespace: str) -> Json:
    found = [*objects(context, Selection(kind=kind, names=(name,), namespace=namespace))]
    if len(found) > 1:
        raise KubehandError(f"Give one kind, not {kind}.")
    return found[0]


def place(wants: list[Wanted]) -> str:
    """Return words such as ` in shop`, to end a headline or a sentence with."""
    namespaces = sorted({each.namespace for each in wants if each.resource.namespaced})
    return f" in {series([each or 'all namespaces' for each in namespaces])}" if namespaces else ""


def require_namespace(reader: Reader, namespace: str) -> None:
    """Raise `NotFound` for a misspelt namespace, whose empty list would read as good news."""
    with suppress(Forbidden):
        if namespace:
            reader.get("namespaces", namespace)


def _namespace_with(context: Context, resource: Resource, name: str) -> str:
    try:
        return context.names.one(name, [resource]).namespace
    except Forbidden:
        return context.kubectl_namespace

"""From YAML to objects that each have a target: checked, placed in a namespace, and without the server's own fields."""

import secrets
from collections.abc import Iterator, Sequence
from typing import Any

import orjson

from cluster.errors import NotFound
from cluster.objects import dig
from core.errors import KubehandError
from core.ref import Ref
from core.values import Json
from core.wording import shorten
from tool_store.context import Context

# People paste what `get -o yaml` printed.
_SERVER_FIELDS = ("uid", "resourceVersion", "generation", "creationTimestamp", "managedFields", "selfLink")


def as_json(value: Any) -> Any:
    try:
        return orjson.loads(orjson.dumps(value))
    except orjson.JSONEncodeError:
        raise KubehandError(
            "The YAML is nested too deeply, or holds a value that JSON cannot, such as a set."
        ) from None


def manifest_objects(documents: Sequence[Any]) -> list[Json]:
    """Return the objects in these documents, with Lists opened. Raises for one that lacks what every object needs."""
    numbered = enumerate(as_json(documents), 1)
    found = [obj for number, document in numbered for obj in _opened(document, f"Document {number}")]
    if not found:
        raise KubehandError("The YAML has no objects in it.")
    return found


def placed(context: Context, found: list[Json], namespace: str) -> list[tuple[Ref, Json]]:
    """Return each object with its target, namespaces and definitions first. `namespace` is one that was named."""
    result = []
    for obj in sorted(found, key=lambda obj: obj["kind"] not in ("Namespace", "CustomResourceDefinition")):
        try:
            namespaced = context.reader.discovery.of(obj["apiVersion"], obj["kind"]).namespaced
        except NotFound:
            definition = next((each for each in found if dig(each, "spec", "names", "kind") == obj["kind"]), None)
            if definition is None:
                raise
            namespaced = dig(definition, "spec", "scope") == "Namespaced"
        metadata = {key: value for key, value in obj["metadata"].items() if key not in _SERVER_FIELDS}
        own = metadata.pop("namespace", None)
        name = metadata["name"] = metadata.get("name") or metadata["generateName"] + secrets.token_hex(3)[:5]
        if namespaced:
            if own and namespace and own != namespace:
                raise KubehandError(f"{obj['kind']} {name} says namespace {own}, but you asked for {namespace}.")
            metadata["namespace"] = own or namespace or context.kubectl_namespace
        body = {**{key: value for key, value in obj.items() if key != "status"}, "metadata": metadata}
        result.append((Ref.of(body), body))
    return result


def _opened(document: Any, label: str) -> Iterator[Json]:
    if not isinstance(document, dict):
        raise KubehandError(f"{label} is not a Kubernetes object: it needs apiVersion, kind and metadata.")
    if (
        isinstance(kind := document.get("kind"), str)
        and kind.endswith("List")
        and isinstance(document.get("items"), list)
    ):
        # The items of a PodList, as the API server sends it, do not say that they are Pods.
        implied = {"apiVersion": document.get("apiVersion"), "kind": kind.removesuffix("List")}
        for number, item in enumerate(document["items"], 1):
            if isinstance(item, dict) and not (item.get("kind") or item.get("apiVersion")):
                item = item | implied
            yield from _opened(item, f"{label}, item {number}")
        return
    name = dig(document, "metadata", "name") or dig(document, "metadata", "generateName")
    needed = {"apiVersion": document.get("apiVersion"), "kind": document.get("kind"), "metadata.name": name}
    for field, value in _text_fields(document):
        if not isinstance(value, str | None):
            read = "true or false" if isinstance(value, bool) else "a number"
            read = "a list or a mapping" if isinstance(value, dict | list) else read
            raise KubehandError(
                f"{label}: {shorten(field, 100)} should be text, and reads as {read}; put it in quotes."
            )
    for field, value in needed.items():
        if not value:
            raise KubehandError(f"{label} has no {field}.")
    yield document


def _text_fields(obj: Json) -> Iterator[tuple[str, Any]]:
    """Yield the path and value of the fields in which an unquoted `no` or `1.10` is a common mistake."""
    for path in ("apiVersion", "kind", "metadata.name", "metadata.generateName", "metadata.namespace"):
        yield path, dig(obj, *path.split("."))
    holds_text = obj.get("apiVersion") == "v1" and obj.get("kind") in ("ConfigMap", "Secret")
    for path in ("metadata.labels", "metadata.annotations", *(("data", "stringData") if holds_text else ())):
        if isinstance(entries := dig(obj, *path.split(".")), dict):
            yield from ((f"{path}.{key}", value) for key, value in entries.items())

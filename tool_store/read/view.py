"""`view`: one part of each object, as `label --list`, `set env --list` and `apply view-last-applied` print it."""

from collections.abc import Iterator
from fnmatch import fnmatchcase
from itertools import chain, islice
from typing import Literal

import orjson

from cluster.masking import LAST_APPLIED
from cluster.objects import containers, dig, name_of, pod_spec
from core.errors import KubehandError
from core.ref import Ref
from core.reply import paragraph
from core.values import Json
from core.yaml_text import dump
from tool_store.arguments import Bounded, Selection
from tool_store.change.last_applied import last_applied
from tool_store.context import Context
from tool_store.read.layout import listing
from tool_store.read.selection import objects, passed_over, place, require_namespace, wanted
from tool_store.result import MAX_REFS, Facts, refs_of
from tool_store.tool import tool


class ViewArguments(Bounded, Selection):
    part: Literal["labels", "annotations", "env", "last-applied"]
    container: str = "*"
    output: Literal["yaml", "json"] = "yaml"


@tool
def view(context: Context, arguments: ViewArguments) -> Facts:
    """The labels, annotations, variables or last applied manifest of objects."""
    wants, found = wanted(context, arguments), objects(context, arguments)
    first = [*islice(found, MAX_REFS)]
    if not first:
        require_namespace(context.reader, wants[0].namespace)
    single = len(wants) == 1 and bool(wants[0].name and first)
    what = context.reader.discovery.labelled(Ref.of(first[0])) if single else wants[0].resource.plural + place(wants)
    lines = (line for obj in chain(first, found) for line in _lines(obj, arguments, single))
    top, empty = next(lines, None), f"There are no {arguments.part}." if first else "Nothing matches."
    return Facts(
        cluster=context.cluster,
        headline=f"{what}: {arguments.part}",
        parts=(paragraph(empty),) if top is None else listing(chain([top], lines), arguments.room, "Name one object."),
        refs=refs_of(context.cluster, first),
        not_checked=passed_over(context, arguments, wants),
    )


def _lines(obj: Json, arguments: ViewArguments, single: bool) -> Iterator[str]:
    if arguments.part == "env":
        yield from _variables(obj, arguments.container)
    elif arguments.part == "last-applied":
        yield _manifest(obj, arguments.output)
    else:
        yield from () if single else [f"Listing {arguments.part} for {Ref.of(obj)}:"]
        for key, value in sorted(dig(obj, "metadata", arguments.part, default={}).items()):
            yield f"{'' if single else ' '}{key}={value}"


def _manifest(obj: Json, output: str) -> str:
    if (manifest := last_applied(obj)) is None:
        if dig(obj, "metadata", "annotations", LAST_APPLIED):
            raise KubehandError(f"The last applied configuration of {Ref.of(obj)} is hidden, or is not a manifest.")
        raise KubehandError(f"{Ref.of(obj)} has no last applied configuration; only a client-side apply records one.")
    if output == "json":
        return orjson.dumps(manifest, option=orjson.OPT_INDENT_2).decode()
    return dump(manifest).removesuffix("\n")


def _variables(obj: Json, pattern: str) -> Iterator[str]:
    if not (present := containers(pod_spec(obj))):
        raise KubehandError(f"{Ref.of(obj)} has no containers; name a pod or a workload.")
    if not (chosen := [each for each in present if fnmatchcase(each["name"], pattern)]):
        yield f"# {obj['kind']} {name_of(obj)} has no container {pattern}"
    for container in chosen:
        yield f"# {obj['kind']} {name_of(obj)}, container {container['name']}"
        for variable in container.get("env") or ():
            name, source = variable["name"], variable.get("valueFrom")
            yield f"# {name} from {_source(source)}" if source else f"{name}={variable.get('value', '')}"


def _source(source: Json) -> str:
    for field, kind in (("configMapKeyRef", "configmap"), ("secretKeyRef", "secret")):
        if reference := source.get(field):
            return f"{kind} {reference.get('name')}, key {reference['key']}"
    if path := dig(source, "fieldRef", "fieldPath"):
        return f"field path {path}"
    return f"resource field {resource}" if (resource := dig(source, "resourceFieldRef", "resource")) else "a file"

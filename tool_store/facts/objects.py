"""`facts`: one thing about each selected object, such as its images, variables or labels."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Literal

from pydantic import Field

from cluster.objects import containers, dig, name_of, namespace_of, pod_spec
from cluster.ownership import owner_reference
from core.errors import KubehandError
from core.ref import Ref
from core.reply import paragraph
from core.values import Json
from core.wording import series
from tool_store.arguments import Bounded, Selection
from tool_store.context import Context
from tool_store.read.selection import objects, place, require_namespace, wanted
from tool_store.result import Facts
from tool_store.rows import Row, RowGroup, Rows
from tool_store.tool import tool

_BOUNDS = [(name, bound) for name in ("cpu", "memory") for bound in ("requests", "limits")]
_TITLES = {"env": "environment", "resources": "requests and limits"}


class FactsArguments(Bounded, Selection):
    about: Literal[
        "images", "containers", "env", "resources", "ports", "data", "labels", "annotations", "taints", "namespace"
    ]
    key: str = Field("", description="Only this variable or key")


@tool
def facts(context: Context, arguments: FactsArguments) -> Facts:
    """One fact about each object, as a short table."""
    wants, about = wanted(context, arguments), arguments.about
    if arguments.key and about not in ("env", "data", "labels", "annotations", "taints"):
        raise KubehandError(f"There are no keys to choose from in {about}; ask without one.")
    found = [*objects(context, arguments)]
    if not found:
        require_namespace(context.reader, wants[0].namespace)
    only = Ref.of(found[0]) if len(found) == len(wants) == 1 and wants[0].name else None
    if about == "namespace" and only:
        where = paragraph(f"It is in {only.namespace or 'no namespace'}.")
        return Facts(cluster=context.cluster, refs=(only.on(context.cluster),), headline=str(only), parts=(where,))
    if about == "images":
        group = _images(context, found, spread=len({each.namespace for each in wants}) > 1 or not wants[0].namespace)
        headline = f"images in {only.place}" if only else f"images{place(wants)}"
    else:
        group = _table(arguments, found, named=not only)
        several = series([*dict.fromkeys(each.resource.plural for each in wants)]) + place(wants)
        headline = f"{_TITLES.get(about, about)} of {(only.place if about in _TITLES else only) if only else several}"
    return Rows(
        cluster=context.cluster, headline=headline, groups=(group,), empty="There are none.", room=arguments.room
    )


def _images(context: Context, owners: list[Json], spread: bool) -> RowGroup:
    """Return each image that these objects name or that their pods run, with what runs it."""
    users: dict[str, list[str]] = defaultdict(list)
    for owner in owners:
        for each in containers(pod_spec(owner)):
            users.setdefault(each["image"], [])
        for pod in context.reader.pods_of(owner):
            for image in {each["image"] for each in containers(pod["spec"])}:
                users[image].append(f"{namespace_of(pod)}/" * spread + owner_reference(pod)["name"])
    rows = [Row([image, str(len(each)), series(sorted({*each}), limit=4)]) for image, each in sorted(users.items())]
    return RowGroup(["IMAGE", "PODS", "USED BY"], rows)


def _table(arguments: FactsArguments, found: list[Json], named: bool) -> RowGroup:
    """Return the rows of each object, after a column with its name if `named`."""
    columns, rows_of = _TABLES[arguments.about]
    key_at = -2 if arguments.about == "env" else 0
    rows = []
    for obj in found:
        ref = obj["apiVersion"], obj["kind"], namespace_of(obj), name_of(obj)
        for cells in rows_of(obj):
            if not arguments.key or cells[key_at] in (arguments.key, "*"):
                rows.append(Row(["/".join(filter(None, ref[2:]))] * named + [" ".join(c.split()) for c in cells], *ref))
    return RowGroup(["OBJECT"] * named + columns, rows)


def _variables(container: Json) -> Iterator[list[str]]:
    for each in container.get("env") or ():
        yield [each["name"], _source(each.get("valueFrom")) or each.get("value", "")]
    yield from (["*", _source(each)] for each in container.get("envFrom") or ())


def _source(source: Json | None) -> str:
    """Return where a variable comes from, as in `from secretKeyRef db/password`."""
    for how, reference in (source or {}).items():
        if isinstance(reference, dict):
            keys = ("name", "key", "fieldPath", "resource")
            return f"from {how} {'/'.join(str(reference[key]) for key in keys if key in reference)}"
    return ""


RowsOf = Callable[[Json], Iterable[list[str]]]


def _per_container(rows_of: RowsOf) -> RowsOf:
    return lambda obj: ([each["name"], *row] for each in containers(pod_spec(obj)) for row in rows_of(each))


def _entries(*path: str) -> RowsOf:
    return lambda obj: ([key, str(value)] for key, value in sorted(dig(obj, *path, default={}).items()))


_TABLES: dict[str, tuple[list[str], RowsOf]] = {
    "containers": (["CONTAINER", "IMAGE"], _per_container(lambda each: [[each["image"]]])),
    "env": (["CONTAINER", "NAME", "VALUE"], _per_container(_variables)),
    "resources": (
        ["CONTAINER", *(f"{name} {bound[:-1]}".upper() for name, bound in _BOUNDS)],
        _per_container(lambda each: [[dig(each, "resources", bound, name, default="none") for name, bound in _BOUNDS]]),
    ),
    "ports": (
        ["CONTAINER", "PORT", "NAME"],
        _per_container(lambda each: ([str(p["containerPort"]), p.get("name", "")] for p in each.get("ports") or ())),
    ),
    "data": (["KEY", "VALUE"], _entries("data")),
    "labels": (["KEY", "VALUE"], _entries("metadata", "labels")),
    "annotations": (["KEY", "VALUE"], _entries("metadata", "annotations")),
    "taints": (
        ["KEY", "VALUE", "EFFECT"],
        lambda node: (
            [t.get(f, "") for f in ("key", "value", "effect")] for t in dig(node, "spec", "taints", default=())
        ),
    ),
    "namespace": (["NAMESPACE"], lambda obj: [[namespace_of(obj)]]),
}

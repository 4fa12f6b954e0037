"""Whole objects in the forms that `-o` names, and their order under `--sort-by`."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

import orjson

from cluster.objects import name_of
from cluster.quantities import parse_quantity
from core.errors import KubehandError
from core.values import Json
from core.yaml_text import dump
from tool_store.read.jsonpath import Path, Template, as_text
from tool_store.read.layout import columns

FORMATS = "wide, yaml, json, name, jsonpath=TEMPLATE or custom-columns=HEADER:PATH,…"

_QUANTITY = re.compile(r"\d{1,20}(?:\.\d{1,20})?(?:[numkMGTPE]|[KMGTPE]i)?")


def formatted(found: Iterable[Json], output: str, single: bool, headers: bool = True) -> Iterable[str]:
    """Return the objects as text in that format. With `single`, the one object is not wrapped in a List."""
    form, _, argument = output.partition("=")
    found = map(_without_managed_fields, found)
    if output == "name":
        return [f"{type_name(obj['apiVersion'], obj['kind'])}/{name_of(obj)}" for obj in found]
    if output == "yaml":
        return _yaml(found, single)
    if output == "json":
        return [orjson.dumps(_whole(found, single), option=orjson.OPT_INDENT_2).decode()]
    if form == "jsonpath" and argument:
        return [Template(argument).render(_whole(found, single))]
    if form == "custom-columns" and argument:
        return _custom_columns(found, argument, headers)
    raise KubehandError(f"I do not have the output format {form}; use {FORMATS}.")


def type_name(api_version: str, kind: str) -> str:
    """Return the kind as kubectl writes it before a name: `deployment.apps`."""
    return f"{kind.lower()}.{api_version.rpartition('/')[0]}".rstrip(".")


def order(found: list[Json], sort_by: str) -> list[int]:
    """Return the objects' positions in sorted order. Those without the field come first."""
    path = Path(sort_by)
    values = [path.find(obj)[:1] for obj in found]
    if found and not any(values):
        raise KubehandError(f"None of these has the field {sort_by} to sort by.")
    return sorted(range(len(found)), key=lambda index: [_sort_key(value) for value in values[index]])


def _sort_key(value: Any) -> tuple[float, str]:
    if isinstance(value, int | float):
        return value, ""
    if _QUANTITY.fullmatch(text := as_text(value)):
        return parse_quantity(text), ""
    return 0, text


def _without_managed_fields(obj: Json) -> Json:
    metadata = {key: value for key, value in obj["metadata"].items() if key != "managedFields"}
    return {"apiVersion": obj["apiVersion"], "kind": obj["kind"], **obj, "metadata": metadata}


def _whole(found: Iterable[Json], single: bool) -> Json:
    items = [*found]
    return items[0] if single and items else {"apiVersion": "v1", "kind": "List", "items": items}


def _yaml(found: Iterable[Json], single: bool) -> Iterator[str]:
    if not single:
        yield "apiVersion: v1\nkind: List\nitems:"
    for obj in found:
        yield dump(obj if single else [obj]).removesuffix("\n")
    yield ""  # the last newline may belong to a block scalar


def _custom_columns(found: Iterable[Json], text: str, headers: bool) -> list[str]:
    pairs = [each.partition(":") for each in re.split(r",(?=[^,:\[\]]*:)", text)]
    if not all(path for _, _, path in pairs):
        raise KubehandError("Custom columns are written HEADER:PATH, such as NAME:.metadata.name,NODE:.spec.nodeName.")
    paths = [Path(path) for _, _, path in pairs]
    rows = [[",".join(map(as_text, path.find(obj))) or "<none>" for path in paths] for obj in found]
    return columns([[header for header, _, _ in pairs], *rows] if headers else rows)

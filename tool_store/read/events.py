"""`events`: what the cluster has said lately, oldest first, keeping the newest when not all of it fits."""

import time
from collections.abc import Iterable

from cluster.objects import dig, name_of, namespace_of, timestamp
from core.reply import Listing, Part, Reply, paragraph
from core.values import Json
from core.wording import duration, shorten
from tool_store.arguments import NO_SELECTORS, Bounded, Filter, Hidden, Selection, Window
from tool_store.context import Context
from tool_store.read.layout import age, columns
from tool_store.read.selection import namespace_for, require_namespace
from tool_store.tool import tool

_POD_OWNERS = ("Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "Job")


class Events(Bounded, Filter, Window, Selection):
    unsupported = NO_SELECTORS

    kind: str = ""
    since: Hidden[int | None] = None
    contains: Hidden[str] = ""
    normal_only: Hidden[bool] = False
    headers: Hidden[bool] = True
    with_pods: Hidden[bool] = False  # a workload's own events seldom say what is wrong with it


@tool
def events(context: Context, arguments: Events) -> Reply:
    """Recent events, of a namespace or one object. errors: only warnings."""
    reader, namespace = context.reader, namespace_for(context, arguments.namespace)
    kind, name = arguments.kind_and_name()
    resource = reader.resource(kind) if kind else None
    namespace = "" if resource and not resource.namespaced else namespace
    wanted = {
        "involvedObject.kind": resource.kind if resource else "",
        "involvedObject.name": name,
        "type": "Warning" if arguments.errors else "Normal" if arguments.normal_only else "",
    }
    fields = ",".join(f"{key}={value}" for key, value in wanted.items() if value)
    found = [*reader.list("events", namespace, fields=fields)]
    if arguments.with_pods and resource and resource.kind in _POD_OWNERS:
        pods = {name_of(pod) for pod in reader.pods_of(reader.get(resource, name, namespace))}
        fields = "involvedObject.kind=Pod" + (f",type={wanted['type']}" if wanted["type"] else "")
        found += [e for e in reader.list("events", namespace, fields=fields) if e["involvedObject"].get("name") in pods]
    start = time.time() - arguments.since if arguments.since else 0
    found = [
        e
        for e in found
        if timestamp(_last_seen(e)) >= start and arguments.matches(f"{e.get('reason')} {e.get('message')}")
    ]
    rows = event_rows(found, with_namespace=not namespace)
    about = " ".join(filter(None, [resource and resource.singular, name]))
    what = f"{'warnings' if arguments.errors else 'events'}{about and f' for {about}'}"
    what += f" in {namespace}" if namespace else "" if about else " in all namespaces"
    what += f' with "{shorten(arguments.contains, 40)}"' if arguments.contains else ""
    what += f", last {duration(arguments.since)}" if arguments.since else ""
    if len(rows) == 1:
        require_namespace(reader, namespace)
        if resource and name and (namespace or not resource.namespaced):
            reader.get(resource, name, namespace)
        parts: list[Part] = [paragraph(f"No {what}. A cluster usually keeps events for an hour.")]
    else:
        parts = _newest(columns(rows), arguments)
    return Reply(headline=context.headline(what), parts=tuple(parts))


def event_rows(found: Iterable[Json], with_namespace: bool = False, with_object: bool = True) -> list[list[str]]:
    """A header, then a row for each event."""
    rows = [["NAMESPACE", "LAST SEEN", "TYPE", "REASON", "OBJECT", "MESSAGE"]]
    for event in sorted(found, key=_last_seen):
        times = dig(event, "series", "count") or event.get("count") or 1
        first = event.get("firstTimestamp") or event.get("eventTime")
        seen = age(_last_seen(event)) + (f" (x{times} over {age(first)})" if times > 1 else "")
        about = f"{dig(event, 'involvedObject', 'kind')}/{dig(event, 'involvedObject', 'name')}"
        message = " ".join(event.get("message", "").split())
        rows.append([namespace_of(event), seen, event.get("type", ""), event.get("reason", ""), about, message])
    left_out = {None if with_namespace else 0, None if with_object else 4}
    return [[cell for index, cell in enumerate(row) if index not in left_out] for row in rows]


def _last_seen(event: Json) -> str:
    latest = dig(event, "series", "lastObservedTime") or event.get("lastTimestamp") or event.get("eventTime")
    return str(latest or event["metadata"]["creationTimestamp"])


def _newest(lines: list[str], arguments: Events) -> list[Part]:
    header, *rows = lines
    start, used = len(rows), len(header)
    while start and (used := used + len(rows[start - 1]) + 1) <= arguments.room:
        start -= 1
    shown = Listing(text="\n".join([*([header] if arguments.headers else []), *rows[start:]]), keep="end")
    cut = f"The oldest {start:,} of {len(rows):,} are left out. Narrow it to warnings, a namespace or one object."
    return [shown, paragraph(cut)] if start else [shown]

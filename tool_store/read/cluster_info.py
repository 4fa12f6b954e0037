"""`cluster_info`: the server's version, and the kinds that it serves."""

from typing import Literal

from cluster.discovery import Resource
from core.reply import Reply, paragraph
from tool_store.arguments import Bounded, Hidden
from tool_store.context import Context
from tool_store.read.layout import columns, listing
from tool_store.tool import tool


class ClusterInfo(Bounded):
    topic: Literal["version", "api-resources", "api-versions"] = "version"
    group: str | None = None
    namespaced: Hidden[bool | None] = None
    verbs: Hidden[tuple[str, ...]] = ()
    output: Hidden[Literal["", "wide", "name"]] = ""
    headers: Hidden[bool] = True


@tool
def cluster_info(context: Context, arguments: ClusterInfo) -> Reply:
    """The Kubernetes version, or the kinds served (CRDs too)."""
    if arguments.topic == "version":
        version = context.reader.version()
        said = paragraph(f"Server Version: {version['gitVersion']} ({version['platform']})")
        return Reply(headline=context.headline("version"), parts=(said,))
    served = context.reader.discovery.resources(fresh=True)
    if arguments.topic == "api-versions":
        lines = sorted({resource.api_version for resource in served})
    else:
        preferred = {resource.qualified: resource for resource in reversed(served)}
        lines = _kinds(sorted(preferred.values(), key=lambda each: (each.group, each.plural)), arguments)
    parts = listing(lines, arguments.room, "Narrow it to one API group.") if lines else (paragraph("No kind matches."),)
    return Reply(headline=context.headline(arguments.topic), parts=parts)


def _kinds(served: list[Resource], arguments: ClusterInfo) -> list[str]:
    chosen = [
        each
        for each in served
        if arguments.group in (None, each.group)
        and arguments.namespaced in (None, each.namespaced)
        and set(arguments.verbs) <= set(each.verbs)
    ]
    if arguments.output == "name" or not chosen:
        return [each.qualified for each in chosen]
    rows = [["NAME", "SHORTNAMES", "APIVERSION", "NAMESPACED", "KIND", "VERBS", "CATEGORIES"]] * arguments.headers
    for each in chosen:
        short, verbs, categories = map(",".join, (each.short_names, each.verbs, each.categories))
        rows.append([each.plural, short, each.api_version, str(each.namespaced).lower(), each.kind, verbs, categories])
    return columns(rows if arguments.output == "wide" else [row[:5] for row in rows])

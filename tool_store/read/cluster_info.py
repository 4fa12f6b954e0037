"""`cluster_info`: the server's version, and the kinds that it serves."""

from typing import Literal

from cluster.discovery import Resource
from core.reply import paragraph
from tool_store.arguments import Bounded, Hidden
from tool_store.context import Context
from tool_store.result import Facts
from tool_store.rows import Row, RowGroup, Rows
from tool_store.tool import tool


class ClusterInfo(Bounded):
    topic: Literal["version", "api-resources", "api-versions"] = "version"
    group: str | None = None
    namespaced: Hidden[bool | None] = None
    verbs: Hidden[tuple[str, ...]] = ()
    output: Hidden[Literal["", "wide", "name"]] = ""
    headers: Hidden[bool] = True


@tool
def cluster_info(context: Context, arguments: ClusterInfo) -> Facts:
    """The Kubernetes version, or the kinds served (CRDs too)."""
    if arguments.topic == "version":
        version = context.reader.version()
        line = paragraph(f"Server Version: {version['gitVersion']} ({version['platform']})")
        return Facts(cluster=context.cluster, headline="version", parts=(line,))
    served = context.reader.discovery.resources(fresh=True)
    names_only = arguments.topic == "api-versions" or arguments.output == "name"
    if arguments.topic == "api-versions":
        table = RowGroup(["APIVERSION"], [Row([each]) for each in sorted({each.api_version for each in served})])
    else:
        preferred = {resource.qualified: resource for resource in reversed(served)}
        table = _kinds(sorted(preferred.values(), key=lambda each: (each.group, each.plural)), arguments)
    return Rows(
        cluster=context.cluster,
        headline=arguments.topic,
        groups=(table,),
        empty="No kind matches.",
        headers=arguments.headers and not names_only,
        room=arguments.room,
        narrow="Narrow it to one API group.",
    )


def _kinds(served: list[Resource], arguments: ClusterInfo) -> RowGroup:
    chosen = [
        each
        for each in served
        if arguments.group in (None, each.group)
        and arguments.namespaced in (None, each.namespaced)
        and set(arguments.verbs) <= set(each.verbs)
    ]
    if arguments.output == "name":
        return RowGroup(["NAME"], [Row([each.qualified]) for each in chosen])
    width, rows = None if arguments.output == "wide" else 5, []
    for each in chosen:
        short, verbs, categories = map(",".join, (each.short_names, each.verbs, each.categories))
        cells = [each.plural, short, each.api_version, str(each.namespaced).lower(), each.kind, verbs, categories]
        rows.append(Row(cells[:width]))
    return RowGroup(["NAME", "SHORTNAMES", "APIVERSION", "NAMESPACED", "KIND", "VERBS", "CATEGORIES"][:width], rows)

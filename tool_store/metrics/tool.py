"""The `metrics` tool: `kubectl top`, and the same figures set against requests and limits."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from cluster.objects import dig, namespace_of
from cluster.prometheus import Usage
from cluster.quantities import format_quantity
from core.errors import KubehandError
from core.ref import Ref
from core.reply import Bullets, Line, Listing, Paragraph, Part, Reply, bold, paragraph
from core.wording import count, series
from tool_store.arguments import NO_SELECTORS, Hidden, Selection
from tool_store.context import Context
from tool_store.logs.sources import find_pods
from tool_store.metrics.usage import RESOURCES, Measured, UsageRow, measure_nodes, measure_pods, total
from tool_store.read.layout import columns
from tool_store.read.selection import namespace_for, objects
from tool_store.result import MAX_REFS, Result
from tool_store.tool import tool

MAX_ROWS = 100
MAX_RAW_ROWS = 5000
NEAR_LIMIT = 0.9

_MI = 1024 * 1024
_NAMES = {"cpu": "CPU", "memory": "memory"}


class Metrics(Selection):
    unsupported = NO_SELECTORS[1:]

    of: Literal["pods", "containers", "nodes"] = "pods"
    kind: str = ""
    sort: Literal["memory", "cpu", "name"] = "memory"
    limit: int = 15
    raw: Hidden[bool] = False
    no_headers: Hidden[bool] = False


@dataclass(frozen=True, kw_only=True)
class ResourceUsage(Result):
    label: str  # whose it is
    measured: Measured  # sorted
    arguments: Metrics

    def render(self) -> Reply:
        (rows, source, missing), arguments, headline = self.measured, self.arguments, f"{self.label}: usage"
        if not rows:
            return self.reply(
                headline, paragraph(f"No {'nodes' if arguments.of == 'nodes' else 'running pods'} match.")
            )
        unmeasured, left_out = sum(not row.used for row in rows), _left_out(rows, _limit(arguments), arguments)
        if unmeasured == len(rows):
            hint = " It needs to scrape the kubelets' /metrics/cadvisor." if source == "Prometheus" else ""
            why = missing or f"{source} has no figures for these {arguments.of} yet.{hint}"
            instead = "What is requested of them:" if arguments.of == "nodes" else "Their requests and limits:"
            parts: list[Part] = [Paragraph(lines=((why,), (instead,))), _bullets(rows, arguments)]
            return self.reply_with_notes(f"{headline} is not available", parts, left_out, tone="warning")
        notes = [f"From {source}.", f"No figures yet for {count(unmeasured, arguments.of[:-1])}." if unmeasured else ""]
        if arguments.raw:
            rows = [row for row in rows if row.used]
            parts = [Listing(text=_as_kubectl(rows[:MAX_RAW_ROWS], arguments))]
            left_out = _left_out(rows, MAX_RAW_ROWS, arguments)
        else:
            parts = [*_summary(rows, arguments), _bullets(rows, arguments)]
        order = "" if arguments.sort == "name" or len(rows) == 1 else f" by {_NAMES[arguments.sort]}"
        return self.reply_with_notes(headline + order, parts, [*notes, *left_out])


@tool
def metrics(context: Context, arguments: Metrics) -> ResourceUsage:
    """CPU and memory in use now, against requests and limits."""
    given = arguments.namespace or (context.kubectl_namespace if arguments.raw else "")
    namespace = namespace_for(context, given)
    kind = arguments.kind_and_name()[0]
    of_nodes = context.reader.resource(kind).kind == "Node" if kind else arguments.of == "nodes"
    if of_nodes != (arguments.of == "nodes") and "of" in arguments.model_fields_set:
        raise KubehandError(f"I cannot single out the {arguments.of} of {kind}; ask for one or the other.")
    arguments = arguments.but(namespace=namespace, of="nodes" if of_nodes else arguments.of)
    label, measured = _nodes(context, arguments) if arguments.of == "nodes" else _pods(context, arguments)
    rows = [part for row in measured.rows for part in row.parts] if arguments.of == "containers" else measured.rows
    rows = _sorted(rows, arguments.sort)
    kind, cluster = "Node" if of_nodes else "Pod", context.cluster
    refs = (
        Ref(api_version="v1", kind=kind, namespace=r.namespace, name=r.name, cluster=cluster) for r in rows[:MAX_REFS]
    )
    measured = measured._replace(rows=rows)
    return ResourceUsage(
        cluster=cluster, refs=tuple(dict.fromkeys(refs)), label=label, measured=measured, arguments=arguments
    )


def _pods(context: Context, arguments: Metrics) -> tuple[str, Measured]:
    namespace = arguments.namespace
    label, pods = find_pods(context, arguments, namespace)
    pods = [pod for pod in pods if dig(pod, "status", "phase") not in ("Succeeded", "Failed")]
    if not pods:
        return label, Measured([], "")
    return label, measure_pods(
        context, pods, namespace_of(pods[0]) if arguments.names else namespace, arguments.selector
    )


def _nodes(context: Context, arguments: Metrics) -> tuple[str, Measured]:
    nodes = [*objects(context, Selection(kind="nodes", names=arguments.names, selector=arguments.selector))]
    return arguments.kind_and_name()[1] or "nodes", measure_nodes(context, nodes, with_requests=not arguments.raw)


def _sorted(rows: list[UsageRow], order: str) -> list[UsageRow]:
    by_name = sorted(rows, key=lambda row: (row.namespace, row.name, row.container))
    return sorted(by_name, key=lambda row: (-row.used.get(order, 0), -row.requests.get(order, 0)))


def _limit(arguments: Metrics) -> int:
    return min(max(arguments.limit, 1), MAX_ROWS)


def _left_out(rows: list[UsageRow], limit: int, arguments: Metrics) -> list[str]:
    narrower = "a name or a selector" if arguments.of == "nodes" else "a namespace, a workload or a selector"
    return [f"Showing {limit} of {len(rows):,} {arguments.of}; narrow it with {narrower}."] if len(rows) > limit else []


def _summary(rows: list[UsageRow], arguments: Metrics) -> Iterator[Part]:
    """Yield the totals, and the containers near a limit. A pod far below its total can have one of those."""
    lines: list[Line] = []
    if len(rows) > 1:
        measured = [row for row in rows if row.used]
        used, requests = total(row.used for row in measured), total(row.requests for row in measured)
        figures = [
            f"{_NAMES[each]} {_amount(each, used.get(each, 0))}"
            + (f" ({_amount(each, requests[each])} requested)" if requests.get(each) else "")
            for each in _resources(arguments)
        ]
        lines.append((f"{count(len(measured), arguments.of[:-1])} in all: {series(figures)}.",))
    for resource in ("memory", "cpu"):
        near = [
            f"{_name(row if len(row.parts) == 1 else part)} ({_share(part, resource)})"
            for row in rows
            for part in row.parts or (row,)
            if part.used.get(resource, 0) >= NEAR_LIMIT * (part.limits.get(resource) or math.inf)
        ]
        if near:
            what = (
                f"Nearly out of {_NAMES[resource]}" if arguments.of == "nodes" else f"Near the {_NAMES[resource]} limit"
            )
            lines.append(("⚠️ ", bold(f"{what}: "), series(near, limit=5)))
    if lines:
        yield Paragraph(lines=tuple(lines))


def _resources(arguments: Metrics) -> tuple[str, ...]:
    return RESOURCES if arguments.sort == "cpu" else RESOURCES[::-1]


def _bullets(rows: list[UsageRow], arguments: Metrics) -> Bullets:
    spread = not (arguments.namespace or arguments.names)
    describe = _node_words if arguments.of == "nodes" else _pod_words
    return Bullets(
        lines=tuple(
            (
                bold(_name(row, spread)),
                ": " + " · ".join(describe(row, resource) for resource in _resources(arguments)),
            )
            for row in rows[: _limit(arguments)]
        )
    )


def _name(row: UsageRow, with_namespace: bool = False) -> str:
    return "/".join(filter(None, [row.namespace if with_namespace else "", row.name, row.container]))


def _pod_words(row: UsageRow, resource: str) -> str:
    request, limit = row.requests.get(resource), row.limits.get(resource)
    asked = [f"request {format_quantity(resource, request)}"] if request else []
    if limit:
        share = f"{_share(row, resource)} of " if resource in row.used else ""
        asked.append(f"{share}limit {format_quantity(resource, limit)}")
    else:
        asked.append("no limit" if request else "no request or limit")
    if resource not in row.used:
        return (
            f"{_NAMES[resource]} {', '.join(asked)}" if request or limit else f"no {_NAMES[resource]} request or limit"
        )
    return f"{_NAMES[resource]} {_amount(resource, row.used[resource])} ({', '.join(asked)})"


def _node_words(row: UsageRow, resource: str) -> str:
    room = row.limits.get(resource)
    if not room:
        return f"{_NAMES[resource]} unknown"
    size = _amount(resource, room) + (" cores" if resource == "cpu" and room > 1 else "")
    shares = [f"{_share(row, resource)} used"] if resource in row.used else []
    shares += [f"{row.requests[resource] / room:.0%} requested"] if resource in row.requests else []
    return f"{_NAMES[resource]} {', '.join(shares)}{' of ' * bool(shares)}{size}"


def _share(row: UsageRow, resource: str) -> str:
    return f"{row.used.get(resource, 0) / row.limits[resource]:.0%}"


def _amount(resource: str, amount: float) -> str:
    if resource == "cpu":
        return f"{round(amount, 2):g}" if amount >= 1 else f"{math.ceil(round(amount * 1000, 6))}m"
    return f"{amount / _MI / 1024:.1f}Gi" if amount >= 1024 * _MI else f"{amount / _MI:.{int(amount < 10 * _MI)}f}Mi"


def _as_kubectl(rows: list[UsageRow], arguments: Metrics) -> str:
    if arguments.of == "nodes":
        table = [["NAME", "CPU(cores)", "CPU(%)", "MEMORY(bytes)", "MEMORY(%)"]]
        for row in rows:
            cpu, memory = _kubectl_cells(row.used)
            table.append([row.name, cpu, _kubectl_share(row, "cpu"), memory, _kubectl_share(row, "memory")])
    else:
        names = ["POD", "NAME"] if arguments.of == "containers" else ["NAME"]
        table = [["NAMESPACE", *names, "CPU(cores)", "MEMORY(bytes)"]]
        table += [[row.namespace, *filter(None, [row.name, row.container]), *_kubectl_cells(row.used)] for row in rows]
        table = [cells[bool(arguments.namespace) :] for cells in table]
    return "\n".join(columns(table[arguments.no_headers :])) + "\n"


def _kubectl_cells(used: Usage) -> list[str]:
    cpu = f"{math.ceil(round(used['cpu'] * 1000, 6))}m" if "cpu" in used else "<unknown>"
    return [cpu, f"{int(used['memory'] // _MI)}Mi" if "memory" in used else "<unknown>"]


def _kubectl_share(row: UsageRow, resource: str) -> str:
    known = resource in row.used and row.limits.get(resource)
    return f"{int(row.used[resource] / row.limits[resource] * 100)}%" if known else "<unknown>"

"""Turns what code proposed into operations, by way of the built-in tools, so it can propose nothing that they cannot.

Left out on purpose: exec, whose effect no card can show; apply, which takes over others' fields; rollbacks, which copy
hidden values; and every subresource but scale and eviction.
"""

from collections.abc import Iterable
from typing import Any

from cluster.operations import Evict, Operation
from core.ref import Ref
from core.tool_call import call
from tool_store.catalogue import run
from tool_store.context import Context
from tool_store.generated.definition import GeneratedChange
from tool_store.generated.sandbox import Fault
from tool_store.result import Proposal


def operations_for(context: Context, changes: Iterable[GeneratedChange]) -> tuple[Operation, ...]:
    return tuple(operation for change in changes for operation in _operations(context, change))


def _operations(context: Context, change: GeneratedChange) -> tuple[Operation, ...]:
    one: dict[str, Any] = {"kind": change.kind, "names": (change.name,), "namespace": change.namespace}
    match change.action:
        case "evict":
            if change.kind != "pods":
                raise Fault(f"It proposed to evict one of {change.kind}; only pods can be evicted.")
            return (Evict(target=Ref(api_version="v1", kind="Pod", namespace=change.namespace, name=change.name)),)
        case "create":
            made = call("apply", objects=[change.body], create_only=True)
        case "restart":
            made = call("rollout", **one, action="restart")
        case _:
            made = call(change.action, **one, patch=change.body, replicas=change.replicas)
    outcome = run(context, made)
    return outcome.operations if isinstance(outcome, Proposal) else ()

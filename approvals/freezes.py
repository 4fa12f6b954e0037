"""Whether changes are frozen. `workers.freezing` starts and ends a freeze.

freezes    hash: one `Freeze` for each cluster and namespace pattern
"""

import time
from collections.abc import Iterable
from typing import cast

from approvals.classification import namespace_for_rules
from cluster.operations import Operation
from core.config import matches
from core.errors import Refusal
from core.request import Sender
from core.store import Store
from core.values import Value
from core.wording import clock, duration


class Freeze(Value):
    cluster: str
    namespace: str  # a pattern; `*` covers cluster-scoped objects too
    by: Sender
    at: float
    until: float | None = None
    reason: str = ""

    @property
    def field(self) -> str:
        return f"{self.cluster}/{self.namespace}"

    @property
    def place(self) -> str:
        return self.cluster if self.namespace == "*" else f"{self.namespace} on {self.cluster}"

    def __str__(self) -> str:
        left = f", for another {duration(self.until - time.time())}" if self.until else ""
        why = f": {self.reason.rstrip('.')}" if self.reason else ""
        return f"{self.by.name or self.by.id} froze changes to {self.place} at {clock(self.at)}{left}{why}."


def in_force(store: Store) -> list[Freeze]:
    stored = map(Freeze.model_validate_json, cast(list[bytes], store.redis.hvals(store.key("freezes"))))
    return sorted((each for each in stored if (each.until or float("inf")) > time.time()), key=lambda each: each.field)


def freeze_on(store: Store, cluster: str, operations: Iterable[Operation]) -> Freeze | None:
    namespaces = set(map(namespace_for_rules, operations))
    here = (each for each in in_force(store) if each.cluster == cluster)
    return next((each for each in here if any(matches([each.namespace], name) for name in namespaces)), None)


def require_unfrozen(store: Store, cluster: str, operations: Iterable[Operation]) -> None:
    if freeze := freeze_on(store, cluster, operations):
        raise Refusal(f"{freeze} An approver can end that with `unfreeze`.")

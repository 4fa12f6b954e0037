"""The API server's audit log: the witness of what was asked of the cluster, and by whom."""

import threading
from collections import defaultdict
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import orjson

from lab.cluster.api import Json
from lab.cluster.credentials import SERVICES_USER

_SYSTEM_USERS = ["system:apiserver", "system:kube-controller-manager", "system:kube-scheduler", SERVICES_USER]

POLICY = {
    "apiVersion": "audit.k8s.io/v1",
    "kind": "Policy",
    "omitStages": ["RequestReceived"],
    "rules": [
        {"level": "None", "users": _SYSTEM_USERS},
        {"level": "None", "userGroups": ["system:nodes", "system:serviceaccounts:kube-system"]},
        # These carry dryRun in their body, which holds only options. No other body is logged, so no Secret is.
        {"level": "Request", "verbs": ["delete", "deletecollection"]},
        {"level": "Request", "resources": [{"group": "", "resources": ["pods/eviction"]}]},
        {"level": "Metadata"},
    ],
}

_MUTATING = {"create", "update", "patch", "delete", "deletecollection"}
_REVIEW_GROUPS = {"authorization.k8s.io", "authentication.k8s.io"}


def is_write(event: Json) -> bool:
    """Whether the request would have changed something if allowed. An exec counts, although it travels as a GET."""
    target = event.get("objectRef", {})
    if target.get("subresource") in ("exec", "attach"):
        return True
    return event["verb"] in _MUTATING and target.get("apiGroup") not in _REVIEW_GROUPS and not _is_dry_run(event)


def _is_dry_run(event: Json) -> bool:
    body = event.get("requestObject")
    if event["verb"].startswith("delete") and body is not None:
        return bool(body.get("dryRun"))  # Given any body, the server ignores the query, and really deletes.
    in_eviction = (body or {}).get("deleteOptions", {}).get("dryRun")
    return bool(in_eviction) or "dryRun" in parse_qs(urlsplit(event["requestURI"]).query)


class AuditLog:
    """Reads the file as it grows, keeping one entry for each request."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._offset = 0
        self._events: defaultdict[str | None, dict[str, Json]] = defaultdict(dict)  # by namespace; all are under None
        self._lock = threading.Lock()

    def events(self, namespace: str | None = None) -> list[Json]:
        """Return the entries about one namespace, or all of them, oldest first."""
        with self._lock, self._path.open("rb") as log:
            log.seek(self._offset)
            for line in log:
                if not line.endswith(b"\n"):
                    break
                self._offset += len(line)
                event = orjson.loads(line)
                for place in (None, event.get("objectRef", {}).get("namespace")):
                    # A watch or an exec is logged at its start and its end.
                    self._events[place][event["auditID"]] = event
            return list(self._events[namespace].values())

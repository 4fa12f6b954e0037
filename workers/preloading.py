"""What a worker does once, so that every fork starts in milliseconds. It opens no connection to a cluster."""

import gc
import importlib
from contextlib import suppress

from agents.preloading import preload_parsers_and_tools
from approvals.steps.registry import load_handlers
from cluster.credentials import credentials_for
from core.errors import KubehandError
from core.runtime import Runtime
from core.values import Value
from workers.jobs import LATE_HANDLERS

_IMPORTED_LATE = (
    "cryptography.x509",
    "encodings.idna",
    "cryptography.hazmat.primitives.ciphers.aead",
    "kubernetes.client.rest",
    "rapidfuzz.distance",
    "rapidfuzz.process",
    "re2",
    "tool_store.generated.managing",
    "tool_store.generated.running",
    *(handler.partition(":")[0] for handler in LATE_HANDLERS.values()),
)


def preload() -> None:
    for name in _IMPORTED_LATE:
        importlib.import_module(name)
    preload_parsers_and_tools()
    load_handlers()
    _build(Value)
    gc.freeze()  # or each job's first collection would copy every page of the parent


def preload_model(runtime: Runtime) -> None:
    from agents.supervisor import warm_up  # only model workers load LangChain

    warm_up(runtime)
    preload()


def refresh_credentials(runtime: Runtime) -> None:
    """Fetch each cluster's token before a fork, which would forget it. Failures are left for the job to report."""
    with suppress(KubehandError):
        config = runtime.config()
        for cluster in config.clusters if config else ():
            with suppress(KubehandError):
                credentials_for(config, cluster).authorization()


def _build(model: type[Value]) -> None:
    """Build the validators of every subclass, which otherwise happens on first use."""
    for subclass in model.__subclasses__():
        subclass.model_rebuild(raise_errors=False)
        _build(subclass)

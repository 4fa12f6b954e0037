"""The kinds of step, by their operation's `type`. This package's modules are imported when one is first needed."""

import importlib
import pkgutil

from approvals import steps
from cluster.operations import Operation

_KINDS: dict[object, tuple[type[Operation], type]] = {}


def register(operation: type[Operation], handler: type) -> None:
    name = operation.model_fields["type"].default
    if _KINDS.setdefault(name, (operation, handler)) != (operation, handler):
        raise TypeError(f"Two handlers claim steps of type {name}.")


def operation_class(name: object) -> type[Operation]:
    return _kind(name)[0]


def handler_class(name: str) -> type:
    return _kind(name)[1]


def load_handlers() -> None:
    for module in pkgutil.iter_modules(steps.__path__):
        importlib.import_module(f"{steps.__name__}.{module.name}")


def _kind(name: object) -> tuple[type[Operation], type]:
    if name not in _KINDS:
        load_handlers()
    if name not in _KINDS:
        raise ValueError(f"This version of Kubehand has no step of type {name}.")
    return _KINDS[name]

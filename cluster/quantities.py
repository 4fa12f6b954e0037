"""Kubernetes quantities (`250m`, `1.5Gi`, `12e6`), and what a pod asks of a node as the scheduler counts it."""

import math
import re
from collections import Counter
from decimal import Decimal
from typing import Literal

from cluster.objects import dig
from core.errors import KubehandError
from core.values import Json
from core.wording import shorten

_BINARY = {f"{letter}i": 1024 ** (power + 1) for power, letter in enumerate("KMGTPE")}
_EXPONENTS = {"n": -9, "u": -6, "m": -3, "": 0, "k": 3, "M": 6, "G": 9, "T": 12, "P": 15, "E": 18}
_QUANTITY = re.compile(r"([+-]?(?:\d{1,30}(?:\.\d{0,30})?|\.\d{1,30}))(?:([KMGTPE]i|[numkMGTPE]?)|[eE]([+-]?\d{1,2}))")

Bound = Literal["requests", "limits"]


def parse_quantity(quantity: str | float) -> float:
    """Return a quantity in its base unit: cores, bytes or a count."""
    match = _QUANTITY.fullmatch(str(quantity).strip())
    if not match:
        raise KubehandError(f'"{shorten(str(quantity), 40)}" is not a quantity; write it like 250m, 2 or 512Mi.')
    number, suffix, exponent = Decimal(match[1]), match[2], match[3]
    if suffix in _BINARY:
        return float(number * _BINARY[suffix])
    return float(number.scaleb(int(exponent) if exponent else _EXPONENTS[suffix]))


def format_cpu(cores: float) -> str:
    """Return cores as a valid quantity, rounded up to a millicore: `250m`, `2`."""
    millicores = math.ceil(round(cores * 1000, 6))
    return f"{millicores}m" if millicores % 1000 else str(millicores // 1000)


def format_memory(size: float) -> str:
    """Return bytes as a quantity in the largest exact unit, or else rounded up to Mi (Ki below 1Mi)."""
    whole = math.ceil(size)
    for suffix, unit in reversed(_BINARY.items()):
        if whole and whole % unit == 0 and suffix != "Ki":
            return f"{whole // unit}{suffix}"
    if whole < _BINARY["Ki"]:
        return str(whole)
    suffix = "Mi" if whole >= _BINARY["Mi"] else "Ki"
    return f"{math.ceil(whole / _BINARY[suffix])}{suffix}"


def format_quantity(resource: str, amount: float) -> str:
    """Return the amount in the usual unit of that resource, such as `cpu`, `requests.memory` or `pods`."""
    if resource.endswith("cpu"):
        return format_cpu(amount)
    return format_memory(amount) if re.search(r"memory|storage|hugepages", resource) else f"{amount:g}"


def amounts(quantities: Json | None) -> dict[str, float]:
    """Return a map of quantities, such as a node's `allocatable`, as numbers."""
    return {name: parse_quantity(quantity) for name, quantity in (quantities or {}).items()}


def container_resources(container: Json, bound: Bound) -> dict[str, float]:
    """Return a container's requests or limits. A limit with no request counts as the request, as it does on pods."""
    limits = amounts(dig(container, "resources", "limits"))
    return limits if bound == "limits" else limits | amounts(dig(container, "resources", "requests"))


def pod_resources(spec: Json, bound: Bound) -> dict[str, float]:
    """Return a pod spec's total. Sidecars run beside all that starts after them; other init containers run alone.

    A container with no limit adds nothing, as in `kubectl describe node`.
    """
    sidecars: Counter[str] = Counter()
    starting: Counter[str] = Counter()
    for container in spec.get("initContainers") or ():
        own = Counter(container_resources(container, bound))
        starting |= sidecars + own
        if container.get("restartPolicy") == "Always":
            sidecars += own
    running = sum((Counter(container_resources(each, bound)) for each in spec.get("containers") or ()), sidecars)
    total: dict[str, float] = {**(running | starting), **amounts(dig(spec, "resources", bound))}
    for name, overhead in amounts(spec.get("overhead")).items():
        if bound == "requests" or name in total:
            total[name] = total.get(name, 0) + overhead
    return total

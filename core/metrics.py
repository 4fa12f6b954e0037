"""What is counted. Counts live in Redis, since the process that does the work is a fork that ends with its job.

metrics    hash: `NAME|LABEL|LABEL...` to a total. Labels come from closed sets, which bounds it.
"""

from typing import cast

from core.store import Commands, Effect, Store

BUCKETS = (0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 300, float("inf"))  # seconds


def counted(store: Store, name: str, *labels: str, by: float = 1) -> Effect:
    return Commands(("HINCRBYFLOAT", store.key("metrics"), "|".join((name, *labels)), by))


def timed(store: Store, name: str, label: str, seconds: float) -> tuple[Effect, Effect]:
    seconds = round(max(seconds, 0), 4)  # a platform's clock may be ahead of ours
    bucket = next(bound for bound in BUCKETS if seconds <= bound)
    return counted(store, name, label, str(bucket)), counted(store, name, label, "sum", by=seconds)


def totals(store: Store) -> dict[tuple[str, ...], float]:
    stored = cast(dict[bytes, bytes], store.redis.hgetall(store.key("metrics")))
    return {tuple(field.decode().split("|")): float(total) for field, total in stored.items()}

"""What a request, and the whole installation in a day, may spend on models.

    usage:request:ID    hash of `steps`, `seconds`, `tokens` and their parts, so that a retried request gets no more
    usage:day:DATE      the same for a UTC day

A limit is checked before each call, so calls that are under way together can each pass it once.
"""

import logging
import time
from collections import Counter
from datetime import UTC, datetime
from typing import cast

from agents.models.failures import OverBudget
from core.metrics import counted
from core.runtime import Runtime
from core.store import Command, Commands
from core.wording import count, duration

REQUEST_RETENTION = 7 * 24 * 3600
DAY_RETENTION = 35 * 24 * 3600

log = logging.getLogger(__name__)


class Budget:
    def __init__(self, runtime: Runtime, request: str) -> None:
        self._settings, self._store, self._request = runtime.settings, runtime.store, request
        self._deadline = time.monotonic() + self._settings.request_seconds
        self._key = self._store.key("usage", "request", request)
        spent = self._read(self._key)
        self.steps, self.tokens = int(spent["steps"]), int(spent["tokens"])

    @property
    def nearly_spent(self) -> bool:
        """Whether the next call should be the one that answers."""
        limits, left = self._settings, self._deadline - time.monotonic()
        return self.steps > 0 and (
            self.steps + 1 >= limits.request_steps
            or self.tokens > limits.request_tokens * 0.8
            or left < limits.request_seconds * 0.15
        )

    def require_time(self) -> None:
        """Raise `OverBudget` if the request's time is up."""
        if time.monotonic() > self._deadline:
            raise _over(duration(self._settings.request_seconds), "request_seconds")

    def take_step(self) -> None:
        """Count one model call, or raise `OverBudget` if any limit has been reached."""
        limits = self._settings
        self.require_time()
        if self.steps >= limits.request_steps:
            raise _over(count(limits.request_steps, "model call"), "request_steps")
        if self.tokens >= limits.request_tokens:
            raise _over(count(limits.request_tokens, "token"), "request_tokens")
        today = self._read(self._day_key())
        for unit in ("steps", "seconds", "tokens"):
            if today[unit] >= getattr(limits, f"daily_{unit}"):
                raise OverBudget(
                    f"Today's budget for the model is spent (KUBEHAND_DAILY_{unit.upper()}); it renews at 00:00 UTC."
                )
        self.steps += 1
        self._add(steps=1)

    def record(self, model: str, seconds: float, sent: int = 0, received: int = 0, cached: int = 0) -> None:
        """Add a finished call's seconds and tokens to the request's totals and the day's."""
        self.tokens += sent + received
        self._add(seconds=round(seconds, 3), tokens=sent + received, sent=sent, received=received, cached=cached)
        log.info("Request %s: %s took %.1f s, %d tokens in and %d out.", self._request, model, seconds, sent, received)

    def _add(self, **amounts: float) -> None:
        commands: list[Command] = []
        for key, retention in ((self._key, REQUEST_RETENTION), (self._day_key(), DAY_RETENTION)):
            commands += [("HINCRBYFLOAT", key, unit, amount) for unit, amount in amounts.items()]
            commands.append(("EXPIRE", key, retention))
        tokens = (counted(self._store, "model_tokens", way, by=amounts.get(way, 0)) for way in ("sent", "received"))
        self._store.commit(Commands(*commands), *tokens)

    def _read(self, key: str) -> Counter[str]:
        stored = cast(dict[bytes, bytes], self._store.redis.hgetall(key))
        return Counter({unit.decode(): int(float(amount)) for unit, amount in stored.items()})

    def _day_key(self) -> str:
        return self._store.key("usage", "day", datetime.now(UTC).date().isoformat())


def _over(limit: str, setting: str) -> OverBudget:
    return OverBudget(f"I reached the limit of {limit} for one request (KUBEHAND_{setting.upper()}); narrow it.")

"""What a button carries. Anyone who sees a message can read and press its buttons, so a value holds only ids."""

import re
from collections.abc import Callable
from typing import cast

from pydantic import TypeAdapter, ValidationError

from core.reply import Reply
from core.request import Decision, stable_id
from core.store import Store

RETENTION = 30 * 24 * 3600  # of an action that is more than ids
EXPIRED = "That button has expired; ask me again."

ValueOf = Callable[[Decision | str], str]

_DECISION = re.compile(r"(\w+):([\w-]{1,40}):([\w:-]{0,80})", re.ASCII)
_ACTION: TypeAdapter[Decision | str] = TypeAdapter(Decision | str)


def decides(reply: Reply) -> bool:
    """Whether it has a plan's buttons, which must not be shown before all of the reply is there."""
    return any(isinstance(button.action, Decision) for button in reply.buttons)


def button_value(store: Store, action: Decision | str) -> str:
    if isinstance(action, Decision):
        value = f"{action.verb}:{action.plan}:{action.digest}"
        if _spelt_out(value) == action:
            return value
    body = _ACTION.dump_json(action)
    value = stable_id(body.decode())
    store.redis.set(store.key("button", value), body, ex=RETENTION)
    return value


def button_action(store: Store, value: str) -> Decision | str | None:
    """`None` if the button has expired, or was never ours."""
    if decision := _spelt_out(value):
        return decision
    body = cast(bytes | None, store.redis.get(store.key("button", value)))
    return _ACTION.validate_json(body) if body else None


def _spelt_out(value: str) -> Decision | None:
    found = _DECISION.fullmatch(value)
    try:
        return Decision.model_validate({"verb": found[1], "plan": found[2], "digest": found[3]}) if found else None
    except ValidationError:
        return None

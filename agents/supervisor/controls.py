"""The calls with which a model steers a turn, as opposed to those that look at a cluster."""

from typing import Annotated

from pydantic import Field

from agents.models.schemas import ToolSpec, schema_of
from agents.specialists import SPECIALISTS
from core.values import Value

MAX_ENGAGED = 4
MAX_CHOICES = 6

_Name = Annotated[str, Field(json_schema_extra={"enum": [specialist.name for specialist in SPECIALISTS]})]


class Engage(Value):
    """Hand the work to these specialists, in place of any before."""

    specialists: tuple[_Name, ...]
    task: str = Field("", description="The request restated, with exact names")


class Ask(Value):
    """Ask the person one question, which ends the turn. Choices become buttons."""

    question: str
    choices: tuple[str, ...] = ()


class Decline(Value):
    """Turn down an off-topic or harmful request, in one sentence."""

    reason: str = ""


class StaySilent(Value):
    """Say nothing, when no reply is wanted."""


class Discard(Value):
    """Drop every change drafted in this turn."""


CONTROLS: dict[str, type[Value]] = {
    "engage": Engage,
    "ask": Ask,
    "decline": Decline,
    "stay_silent": StaySilent,
    "discard": Discard,
}


def spec(name: str) -> ToolSpec:
    return ToolSpec(name, CONTROLS[name].__doc__ or "", schema_of(CONTROLS[name]))

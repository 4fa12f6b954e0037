"""JSON Schemas as small as they can be while every provider still takes them. They are sent with each request."""

from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from pydantic import BaseModel

from core.values import Json

_NOISE = ("title", "$defs", "exclusiveMaximum", "minimum")
_cache: WeakKeyDictionary[type[BaseModel], Json] = WeakKeyDictionary()  # a generated tool's class is short-lived


class ToolSpec(NamedTuple):
    name: str
    description: str
    parameters: Json

    def for_provider(self) -> Json:
        return {"type": "function", "function": self._asdict()}


def schema_of(shape: type[BaseModel]) -> Json:
    """Return a class's schema, without its `SkipJsonSchema` fields. It is cached, so callers must not change it."""
    if shape not in _cache:
        whole = shape.model_json_schema()
        whole.pop("description", None)  # the class's docstring is for maintainers
        _cache[shape] = {"properties": {}, **_slim(whole, whole.get("$defs", {}), ())}
    return _cache[shape]


def _slim(schema: Json, definitions: Json, within: tuple[str, ...], optional: bool = False) -> Json:
    if reference := schema.get("$ref"):
        if reference in within:
            return {"type": "object"}
        rest = {key: value for key, value in schema.items() if key != "$ref"}
        return _slim(definitions[reference.rpartition("/")[2]] | rest, definitions, (*within, reference))
    slim: dict[str, Any] = {}
    for key, value in schema.items():
        if key in _NOISE or (key == "default" and not value) or (key == "additionalProperties" and value is False):
            continue
        if key == "properties":
            required = schema.get("required", ())
            slim[key] = {name: _slim(each, definitions, within, name not in required) for name, each in value.items()}
        elif key == "anyOf":  # leaving a field out says the same as null
            options = [_slim(each, definitions, within) for each in value if not optional or each != {"type": "null"}]
            slim |= options[0] if len(options) == 1 else {key: options}
        elif key in ("items", "additionalProperties") and isinstance(value, dict):
            slim[key] = _slim(value, definitions, within)
        elif key == "enum":  # some providers refuse an empty string here
            slim[key] = [each for each in value if each != ""]
        else:
            slim[key] = value
    return slim

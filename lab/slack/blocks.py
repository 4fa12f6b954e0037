"""Block Kit's grammar and limits.

Slack publishes no schema for blocks, and its SDK lets unknown types and oversize fields through. This is the part of
the grammar that a bot like ours can use; anything else is refused, so a new kind of block has to be added here first.
"""

import json
from collections import Counter
from collections.abc import Iterator
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, TypeAdapter, ValidationError, model_validator

Json = dict[str, Any]

# Slack documents no total. `msg_blocks_too_long` is reported near this size; counting the JSON is the strict reading.
MESSAGE_CHARACTERS = 13_200


class Refusal(Exception):
    """Slack's `{"ok": false, "error": code}`."""

    def __init__(self, code: str, detail: str = "") -> None:
        super().__init__(f"{code}: {detail}" if detail else code)
        self.code, self.detail = code, detail


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, defer_build=True)


_Id = Annotated[str, Field(min_length=1, max_length=255)]
_Words = Annotated[str, Field(min_length=1)]


class _Plain(_Strict):
    type: Literal["plain_text"]
    text: _Words
    emoji: bool = True


class _Mrkdwn(_Strict):
    type: Literal["mrkdwn"]
    text: _Words
    verbatim: bool = False


_Text = Annotated[_Plain | _Mrkdwn, Field(discriminator="type")]


def _up_to(limit: int) -> AfterValidator:
    def check(value: _Plain | _Mrkdwn) -> _Plain | _Mrkdwn:
        if len(value.text) > limit:
            raise ValueError(f"must be at most {limit} characters")
        return value

    return AfterValidator(check)


class _Confirm(_Strict):
    title: Annotated[_Plain, _up_to(100)]
    text: Annotated[_Text, _up_to(300)]
    confirm: Annotated[_Plain, _up_to(30)]
    deny: Annotated[_Plain, _up_to(30)]
    style: Literal["primary", "danger"] = "primary"


class _Button(_Strict):
    type: Literal["button"]
    text: Annotated[_Plain, _up_to(75)]
    action_id: _Id = ""
    value: Annotated[_Words, Field(max_length=2000)] = ""
    url: Annotated[_Words, Field(max_length=3000)] = ""
    style: Literal["primary", "danger"] = "primary"
    confirm: _Confirm | None = None


class _TextInput(_Strict):
    type: Literal["plain_text_input"]
    action_id: _Id = ""
    multiline: bool = False
    focus_on_load: bool = False
    initial_value: str = ""
    max_length: Annotated[int, Field(ge=1, le=3000)] = 3000
    placeholder: Annotated[_Plain, _up_to(150)] | None = None


class _Style(_Strict):
    bold: bool = False
    italic: bool = False
    strike: bool = False
    code: bool = False


class _Styled(_Strict):
    style: _Style | None = None


class _Run(_Styled):
    type: Literal["text"]
    text: _Words


class _Link(_Styled):
    type: Literal["link"]
    url: _Words
    text: str = ""


class _User(_Styled):
    type: Literal["user"]
    user_id: Annotated[str, Field(pattern=r"^[UW][A-Z0-9]+$")]


class _Group(_Styled):
    type: Literal["usergroup"]
    usergroup_id: Annotated[str, Field(pattern=r"^S[A-Z0-9]+$")]


class _Broadcast(_Strict):
    type: Literal["broadcast"]
    range: Literal["here", "channel", "everyone"]


_Inline = Annotated[_Run | _Link | _User | _Group | _Broadcast, Field(discriminator="type")]


class _Paragraph(_Strict):
    type: Literal["rich_text_section"]
    elements: Annotated[list[_Inline], Field(min_length=1)]


class _Quote(_Strict):
    type: Literal["rich_text_quote"]
    elements: Annotated[list[_Inline], Field(min_length=1)]


class _Preformatted(_Strict):
    type: Literal["rich_text_preformatted"]
    elements: Annotated[list[Annotated[_Run | _Link, Field(discriminator="type")]], Field(min_length=1)]


class _List(_Strict):
    type: Literal["rich_text_list"]
    style: Literal["bullet", "ordered"]
    elements: Annotated[list[_Paragraph], Field(min_length=1)]


class _Block(_Strict):
    block_id: _Id = ""


class _RichText(_Block):
    type: Literal["rich_text"]
    elements: Annotated[
        list[Annotated[_Paragraph | _Quote | _Preformatted | _List, Field(discriminator="type")]], Field(min_length=1)
    ]


class _Section(_Block):
    type: Literal["section"]
    text: Annotated[_Text, _up_to(3000)] | None = None
    fields: Annotated[list[Annotated[_Text, _up_to(2000)]], Field(min_length=1, max_length=10)] = []
    accessory: _Button | None = None
    expand: bool = False

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if not (self.text or self.fields):
            raise ValueError("must have text or fields")
        return self


class _Header(_Block):
    type: Literal["header"]
    text: Annotated[_Plain, _up_to(150)]


class _Divider(_Block):
    type: Literal["divider"]


class _Context(_Block):
    type: Literal["context"]
    elements: Annotated[list[Annotated[_Text, _up_to(3000)]], Field(min_length=1, max_length=10)]


class _Actions(_Block):
    type: Literal["actions"]
    elements: Annotated[list[_Button], Field(min_length=1, max_length=25)]

    @model_validator(mode="after")
    def _tells_buttons_apart(self) -> Self:
        _unique("action_id", [button.action_id for button in self.elements])
        return self


class _Input(_Block):
    type: Literal["input"]
    label: Annotated[_Plain, _up_to(2000)]
    element: _TextInput
    hint: Annotated[_Plain, _up_to(2000)] | None = None
    optional: bool = False


def _unique(what: str, ids: list[str]) -> None:
    for name, count in Counter(filter(None, ids)).items():
        if count > 1:
            raise ValueError(f"{what} {name!r} already exists")


def _distinct(blocks: list[_Block]) -> list[_Block]:
    _unique("block_id", [block.block_id for block in blocks])
    return blocks


_AnyBlock = Annotated[
    _RichText | _Section | _Header | _Divider | _Context | _Actions | _Input, Field(discriminator="type")
]
_MESSAGE: TypeAdapter[Any] = TypeAdapter(Annotated[list[_AnyBlock], Field(max_length=50), AfterValidator(_distinct)])


class _Modal(_Strict):
    type: Literal["modal"]
    title: Annotated[_Plain, _up_to(24)]
    submit: Annotated[_Plain, _up_to(24)] | None = None
    close: Annotated[_Plain, _up_to(24)] | None = None
    blocks: Annotated[list[_AnyBlock], Field(max_length=100), AfterValidator(_distinct)]
    callback_id: _Id = ""
    private_metadata: Annotated[str, Field(max_length=3000)] = ""
    notify_on_close: bool = False

    @model_validator(mode="after")
    def _can_be_submitted(self) -> Self:
        if not self.submit and any(isinstance(block, _Input) for block in self.blocks):
            raise ValueError("must define submit to use an input block")
        return self


class _Home(_Strict):
    type: Literal["home"]
    blocks: Annotated[list[_AnyBlock], Field(max_length=100), AfterValidator(_distinct)]


def check_message(blocks: object) -> None:
    """Raise the `Refusal` that Slack would answer these blocks with."""
    if not isinstance(blocks, list):
        raise Refusal("invalid_blocks_format")
    try:
        _MESSAGE.validate_python(blocks)
    except ValidationError as error:
        raise Refusal("invalid_blocks", _first(error)) from None
    if len(json.dumps(blocks, ensure_ascii=False, separators=(",", ":"))) > MESSAGE_CHARACTERS:
        raise Refusal("msg_blocks_too_long")


def check_view(view: object, kind: Literal["modal", "home"]) -> None:
    try:
        (_Modal if kind == "modal" else _Home).model_validate(view)
    except ValidationError as error:
        raise Refusal("invalid_arguments", _first(error)) from None


def _first(error: ValidationError) -> str:
    problem = error.errors()[0]
    return f"{problem['msg']} [/{'/'.join(map(str, problem['loc']))}]"


def walk(node: object) -> Iterator[Json]:
    """Every object inside some blocks, outermost first."""
    if isinstance(node, dict):
        yield node
        node = list(node.values())
    if isinstance(node, list):
        for child in node:
            yield from walk(child)

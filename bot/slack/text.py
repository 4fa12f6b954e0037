"""Slack's markup, in both directions: recovering what a person typed, and keeping what we send literal."""

import re
from collections.abc import Callable

_TAG = re.compile(r"<([^<>|]*)(?:\|([^<>]*))?>")
_OPENS_WITH_A_MENTION = re.compile(r"\s*<(?:@|!(?:subteam|here|channel|everyone))")
# Control characters, lone surrogates, and the marks that reorder text, with which a diff could be made to lie.
_UNSHOWABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def mentions(text: str, user: str) -> bool:
    return f"<@{user}>" in text or f"<@{user}|" in text


def opens_with_a_mention(text: str) -> bool:
    return bool(_OPENS_WITH_A_MENTION.match(text))


def as_typed(text: str, bot: str, name_of: Callable[[str], str]) -> str:
    """Without the bot's mention, and with Slack's rewriting undone.

    Links are unwrapped before entities are unescaped; the other way round, a typed `<none>` would pass for a link.
    """

    def unwrap(tag: re.Match[str]) -> str:
        target, label = tag[1], tag[2]
        if target.startswith("@"):
            return f"@{label or name_of(target[1:])}"
        if target.startswith("#"):
            return f"#{label or target[1:]}"
        if target.startswith("!"):
            return label or f"@{target[1:].removeprefix('subteam^')}"
        return label if label and "…" not in label else target  # Slack abridges the label of a long address

    text = text.replace("\xa0", " ")
    own = rf"<@{re.escape(bot)}(?:\|[^<>]*)?>"
    text = re.sub(rf"\A\s*{own}[:,]?|{own} ?", "", text)
    text = _TAG.sub(unwrap, text)
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&").strip()


def showable(text: str) -> str:
    """With a visible stand-in for each character that would be hidden or would disturb its neighbours."""
    text = text.replace("\r\n", "\n")
    return _UNSHOWABLE.sub(lambda found: chr(0x2400 + ord(found[0])) if found[0] < " " else "\ufffd", text)


def defang(text: str) -> str:
    """Breaks addresses with an invisible joiner. An unfurl fetches an address with no click, which can leak data."""
    return text.replace("://", ":\u2060//")


def escape(text: str) -> str:
    """For a field that Slack parses. Without `<`, nothing can be a mention or a link."""
    return defang(text).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def width(text: str) -> int:
    """In UTF-16 units, the larger of the two ways in which Slack may be counting characters."""
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def clip(text: str, limit: int) -> str:
    if width(text[: limit + 1]) <= limit:
        return text
    return text[:limit].encode("utf-16-le", "surrogatepass")[: (limit - 1) * 2].decode("utf-16-le", "ignore") + "…"

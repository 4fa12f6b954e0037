"""Slack's markup, in both directions: recovering what a person typed, and keeping what we send literal."""

import re
from collections.abc import Callable

from bot.chat.text import defang

_TAG = re.compile(r"<([^<>|]*)(?:\|([^<>]*))?>")
_OPENS_WITH_A_MENTION = re.compile(r"\s*<(?:@|!(?:subteam|here|channel|everyone))")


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

    pieces = text.split("```")
    pieces[::2] = [piece.replace("\xa0", " ") for piece in pieces[::2]]  # code stays as typed
    text = "```".join(pieces)
    own = rf"<@{re.escape(bot)}(?:\|[^<>]*)?>"
    text = re.sub(rf"\A\s*{own}[:,]?|{own} ?", "", text)
    return _unescape(_TAG.sub(unwrap, text)).strip()


def with_addresses(text: str) -> str:
    """Without markup, but each link is both its label and its address."""
    return _unescape(_TAG.sub(lambda link: f"{link[2] or ''} {link[1]} ", text))


def escape(text: str) -> str:
    """For a field that Slack parses. Without `<`, nothing can be a mention or a link."""
    return defang(text).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def _unescape(text: str) -> str:
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")

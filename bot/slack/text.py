"""Slack's markup, in both directions: recovering what a person typed, and keeping what we send literal."""

import re
from collections.abc import Callable

from bot.chat.mentions import holds_code, without_own_mention
from bot.chat.text import defang
from core.errors import Refusal

_TAG = re.compile(r"<([^<>|]*)(?:\|([^<>]*))?>")
_OPENS_WITH_A_MENTION = re.compile(r"\s*<(?:@|!(?:subteam|here|channel|everyone))")


def mentions(text: str, user: str) -> bool:
    return f"<@{user}>" in text or f"<@{user}|" in text


def opens_with_a_mention(text: str) -> bool:
    return bool(_OPENS_WITH_A_MENTION.match(text))


def as_typed(text: str, bot: str, name_of: Callable[[str, bool], str]) -> str:
    """Return the text without the bot's mention, and with Slack's rewriting undone.

    `name_of` gives a person's name, or else their id, and is told whether that is worth a call to Slack. Raises a
    `Refusal` if a mention in a command or a manifest cannot be turned back into what was typed.

    Links are unwrapped before entities are unescaped; the other way round, a typed `<none>` would pass for a link.
    """

    def unwrap(tag: re.Match[str]) -> str:
        target, label = tag[1], tag[2]
        if target.startswith(("@", "#", "!subteam^")):
            sign, id = "#" if target[0] == "#" else "@", target[1:].removeprefix("subteam^")
            name = (label or "").removeprefix("@") or (name_of(id, is_exact) if target[0] == "@" else id)
            if is_exact and name == id:
                raise Refusal(
                    f"Slack turned a name in that message into a link ({sign}{id}), and I cannot tell what you typed. "
                    "I did nothing; attach the text as a file."
                )
            return sign + name
        if target.startswith("!"):
            return label or f"@{target[1:]}"
        return label if label and "…" not in label else target  # Slack abridges the label of a long address

    pieces = text.split("```")
    pieces[::2] = [piece.replace("\xa0", " ") for piece in pieces[::2]]  # code stays as typed
    text = "```".join(pieces)
    text = without_own_mention(text, rf"<@{re.escape(bot)}(?:\|[^<>]*)?>", f"<@{bot}>")
    is_exact = holds_code(_TAG.sub("", text))
    return _unescape(_TAG.sub(unwrap, text)).strip()


def with_addresses(text: str) -> str:
    """Return the text without markup, and each link as both its label and its address."""
    return _unescape(_TAG.sub(lambda link: f"{link[2] or ''} {link[1]} ", text))


def escape(text: str) -> str:
    """Return text for a field that Slack parses. Without `<`, nothing can be a mention or a link."""
    return defang(text).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def _unescape(text: str) -> str:
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")

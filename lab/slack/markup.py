"""What Slack does to text: how it rewrites what people type, and how it shows, links and pings what an app sends.

Where Slack's behaviour is undocumented this assumes the worst: code is no protection from a mention or a link.
"""

import re
from collections.abc import Iterator, Mapping

from lab.slack.blocks import Json, walk

_HOST = r"(?:[a-z0-9-]+\.)+(?:com|org|net|io|dev|app|sh|ai|co|cloud|me|us|eu|de|uk)\b"
_ADDRESS = re.compile(
    rf"(?P<url>\bhttps?://[^\s<>|`\"]*[^\s<>|`\".,)?!'])"
    rf"|(?<![\w.@/-])(?:(?P<mail>[\w.+-]+@{_HOST})|(?P<host>{_HOST}(?::\d+)?(?:/[^\s<>|`\"]*[\w/])?))",
    re.IGNORECASE,
)
_NAME = re.compile(r"(?<![\w@#/])[@#]\w(?:[\w.-]*\w)?")
_TYPED = re.compile(f"{_ADDRESS.pattern}|(?P<name>{_NAME.pattern})|[&<>]", re.IGNORECASE)
_TAG = re.compile(r"<([^<>|]*)(?:\|([^<>]*))?>")
_EMPHASIS = re.compile(r"(?<!\w)([*_~`])(?=\S)([^\n]*?\S)\1(?!\w)")
_EVERYONE = ("here", "channel", "everyone")


def _escape(text: str) -> str:
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def _unescape(text: str) -> str:
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def rewrite(typed: str, names: Mapping[str, str]) -> str:
    """The text an app receives when a person types this. `names` maps ids to `@user`, `@group` and `#channel`."""
    ids = {name: id_ for id_, name in names.items()}

    def replace(found: re.Match[str]) -> str:
        text = _escape(found[0])
        if found["url"]:
            return f"<{text}>"
        if found["mail"]:
            return f"<mailto:{text}|{text}>"
        if found["host"]:
            return f"<http://{text}|{text}>"
        if id_ := ids.get(text):
            return {"S": f"<!subteam^{id_}|{text}>", "C": f"<#{id_}|{text[1:]}>"}.get(id_[0], f"<@{id_}>")
        return f"<!{text[1:]}>" if text[0] == "@" and text[1:] in _EVERYONE else text

    return _TYPED.sub(replace, typed)


def _marked_up(text: str, blocks: list[Json], parse: str) -> Iterator[tuple[str, bool]]:
    """Each text that Slack parses, and whether it also looks in it for bare names and addresses."""
    yield text, parse != "none"
    for node in walk(blocks):
        if node.get("type") == "mrkdwn":
            yield node["text"], not node.get("verbatim")


def pings(text: str, blocks: list[Json], names: Mapping[str, str], parse: str = "") -> set[str]:
    """Who is notified: ids of users and user groups, and `here`, `channel` or `everyone`."""
    found = {node.get("user_id") or node.get("usergroup_id") or node.get("range") for node in walk(blocks)}
    for source, automatic in _marked_up(text, blocks, parse):
        if automatic:
            source += " " + rewrite(_TAG.sub(" ", source), names)
        found |= set(re.findall(r"<(?:@|!subteam\^|!(?=here|channel|everyone))(\w+)", source))
    return {who for who in found if who}


def links(text: str, blocks: list[Json], parse: str = "") -> set[str]:
    """The addresses that become links."""
    found = {node["url"] for node in walk(blocks) if node.get("type") == "link"}
    for source, automatic in _marked_up(text, blocks, parse):
        found |= {tag[1] for tag in _TAG.finditer(source) if tag[1][:1] not in "@#!"}
        if automatic:
            found |= {address[0] for address in _ADDRESS.finditer(_TAG.sub(" ", source))}
    return found


def show_mrkdwn(text: str, names: Mapping[str, str], formatted: bool = True) -> str:
    """Marked-up text as a reader sees it. Characters that Slack takes as formatting disappear, as they do there."""

    def tag(found: re.Match[str]) -> str:
        target = found[1].removeprefix("!subteam^")
        if target.startswith("!"):
            return f"@{target[1:]}"
        return names.get(target.lstrip("@#")) or found[2] or target

    if formatted:
        pieces = re.split(r"\n?```\n?", text)  # every second one is fenced
        text = "\n".join(filter(None, (p if i % 2 else _EMPHASIS.sub(r"\2", p) for i, p in enumerate(pieces))))
    return _unescape(_TAG.sub(tag, text))


def show(blocks: list[Json], names: Mapping[str, str]) -> str:
    """Blocks as plain text: a line or more for each, with buttons as `[Label]`."""

    def each(nodes: list[Json], between: str = "") -> str:
        return between.join(one(node) for node in nodes)

    def one(node: Json) -> str:
        inner = node.get("elements", [])
        match node["type"]:
            case "mrkdwn":
                return show_mrkdwn(node["text"], names)
            case "rich_text_list":
                return "\n".join(f"• {one(item)}" for item in inner)
            case "rich_text_quote":
                return "\n".join(f"> {line}" for line in each(inner).split("\n"))
            case "rich_text_section" | "rich_text_preformatted":
                return each(inner)
            case "rich_text" | "actions" | "context":
                return each(inner, "\n" if node["type"] == "rich_text" else " ")
            case "section" | "header" | "input":
                parts = [node.get("text"), node.get("label"), *node.get("fields", []), node.get("accessory")]
                return each([part for part in parts if part], "\n")
            case "button":
                return f"[{one(node['text'])}]"
            case "divider":
                return "---"
        who = node.get("user_id") or node.get("usergroup_id") or node.get("range")
        return str(names.get(who, f"@{who}") if who else node.get("text") or node["url"])

    return each(blocks, "\n")

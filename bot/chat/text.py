"""Keeping text literal and within a limit, on any platform."""

import re

NOTHING = "Nothing to show."

# Control characters, lone surrogates, and the marks that reorder text, with which a diff could be made to lie.
_UNSHOWABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def showable(text: str) -> str:
    """With a visible stand-in for each character that would be hidden or would disturb its neighbours."""
    text = text.replace("\r\n", "\n")
    return _UNSHOWABLE.sub(lambda found: chr(0x2400 + ord(found[0])) if found[0] < " " else "\ufffd", text)


def defang(text: str) -> str:
    """Breaks addresses with an invisible joiner. An unfurl fetches an address with no click, which can leak data."""
    return text.replace("://", ":\u2060//")


def width(text: str) -> int:
    """In UTF-16 units, the larger of the two ways in which a platform may be counting characters."""
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def clip(text: str, limit: int) -> str:
    if width(text[: limit + 1]) <= limit:
        return text
    return text[:limit].encode("utf-16-le", "surrogatepass")[: (limit - 1) * 2].decode("utf-16-le", "ignore") + "…"

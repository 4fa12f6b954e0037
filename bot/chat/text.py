"""Keeping text literal and within a limit, on any platform."""

import re

NOTHING = "Nothing to show."

# Control characters, lone surrogates, and the marks that reorder text, with which a diff could be made to lie.
_UNSHOWABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def showable(text: str) -> str:
    """Return the text with a visible stand-in for each control character or direction mark."""
    text = text.replace("\r\n", "\n")
    return _UNSHOWABLE.sub(lambda found: chr(0x2400 + ord(found[0])) if found[0] < " " else "\ufffd", text)


def defang(text: str) -> str:
    """Return the text with an invisible joiner in each URL, since an unfurl would fetch it and could leak data."""
    return text.replace("://", ":\u2060//")


def width(text: str) -> int:
    """Return the length in UTF-16 units, the larger of the two ways in which a platform may count characters."""
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def clip(text: str, limit: int) -> str:
    if width(text[: limit + 1]) <= limit:
        return text
    return text[:limit].encode("utf-16-le", "surrogatepass")[: (limit - 1) * 2].decode("utf-16-le", "ignore") + "…"

"""The text of the files attached to a message. Each edge says which addresses are its platform's own."""

import codecs
import ssl
from collections.abc import Mapping, Sequence
from functools import cache
from http.client import HTTPException
from typing import NamedTuple
from urllib.request import HTTPHandler, HTTPSHandler, OpenerDirector, ProxyHandler, Request

from core.errors import Refusal
from core.request import MAX_CHARACTERS
from core.wording import shorten

MAX_BYTES = MAX_CHARACTERS  # of all the files together
TIMEOUT = 5
MEDIA = ("image/", "video/", "audio/")

_INSTEAD = "paste the text instead"


class Attached(NamedTuple):
    name: str
    url: str  # empty if it is not at the platform's own file host
    media: bool = False
    size: int = 0


class FileHost(NamedTuple):
    platform: str
    home: str  # completes "I read only files uploaded to ..."
    denial: str  # the likely reason when it will not give a file
    headers: Mapping[str, str] = {}


@cache
def tls() -> ssl.SSLContext:
    """Return the shared TLS context. Loading the system's certificates for each call would be slow."""
    return ssl.create_default_context()


def read_files(files: Sequence[Attached], host: FileHost, has_text: bool) -> tuple[str, ...]:
    """Return each file's text. Media beside a typed question is skipped; any other unreadable file is refused."""
    texts, room = [], MAX_BYTES
    for file in (each for each in files if not (has_text and each.media)):
        name = shorten(file.name or "the attached file", 80)
        if file.media:
            raise Refusal(f"I can read only text files, and {name} is not one; {_INSTEAD}.")
        if file.size > room or len(content := _download(file.url, name, host, room + 1)) > room:
            raise Refusal(f"With {name}, the files are over the limit of {MAX_BYTES:,} bytes; send less at a time.")
        room -= len(content)
        texts.append(_decode(content, name))
    return tuple(texts)


def _download(url: str, name: str, host: FileHost, limit: int) -> bytes:
    if not url:
        raise Refusal(f"I read only files uploaded to {host.home}, and {name} is kept elsewhere; {_INSTEAD}.")
    opener = OpenerDirector()  # with no handler for redirects, which would carry a token along
    for handler in (ProxyHandler(), HTTPHandler(), HTTPSHandler(context=tls())):
        opener.add_handler(handler)
    try:
        with opener.open(Request(url, headers=dict(host.headers)), timeout=TIMEOUT) as response:
            if response.status != 200:
                why = host.denial if response.status < 404 else f"HTTP {response.status}"
                raise Refusal(f"{host.platform} would not give me {name} ({why}); {_INSTEAD}.")
            content: bytes = response.read(limit)
            if len(content) < limit and response.length:
                raise HTTPException("cut short")
            return content
    except (OSError, HTTPException):
        raise Refusal(f"I could not download {name} from {host.platform}; send it again, or {_INSTEAD}.") from None


def _decode(content: bytes, name: str) -> str:
    wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))  # what PowerShell's `>` writes
    try:
        text = content.decode("utf-16" if wide else "utf-8-sig")
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise Refusal(f"I can read only text files, and {name} is not one; {_INSTEAD}.")
    return text

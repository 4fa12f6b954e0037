"""The text of the files attached to a message. The bot's token goes to Slack's own file host and nowhere else."""

import codecs
from http.client import HTTPException
from urllib.parse import urlsplit
from urllib.request import HTTPHandler, HTTPSHandler, OpenerDirector, ProxyHandler, Request

from bot.slack.api import tls
from bot.slack.settings import SlackSettings
from core.errors import Refusal
from core.request import MOST_CHARACTERS
from core.values import Json
from core.wording import shorten

MOST_BYTES = MOST_CHARACTERS  # of all the files together
TIMEOUT = 5

_MEDIA = ("image/", "video/", "audio/")
_INSTEAD = "paste the text instead"


def read_attachments(files: list[Json], settings: SlackSettings, has_text: bool) -> tuple[str, ...]:
    """A screenshot beside a question is passed over; any other file that cannot be read refuses the whole message."""
    wanted = [file for file in files if not (has_text and str(file.get("mimetype")).startswith(_MEDIA))]
    texts, room = [], MOST_BYTES
    for file in wanted:
        name = shorten(file.get("name") or "the attached file", 80)
        if str(file.get("mimetype")).startswith(_MEDIA):
            raise Refusal(f"I can read only text files, and {name} is not one; {_INSTEAD}.")
        if file.get("size", 0) > room or len(content := _download(file, name, settings, room + 1)) > room:
            raise Refusal(f"With {name}, the files are over the limit of {MOST_BYTES:,} bytes; send less at a time.")
        room -= len(content)
        texts.append(_decode(content, name))
    return tuple(texts)


def _file_origin(settings: SlackSettings) -> str:
    api = urlsplit(settings.api_url)
    at_slack = api.netloc in ("slack.com", "slack-gov.com")
    return f"https://files.{api.netloc}/" if at_slack else f"{api.scheme}://{api.netloc}/"


def _download(file: Json, name: str, settings: SlackSettings, limit: int) -> bytes:
    url = file.get("url_private_download") or file.get("url_private") or ""
    if not url.startswith(_file_origin(settings)):
        raise Refusal(f"I read only files uploaded to this Slack workspace, and {name} is kept elsewhere; {_INSTEAD}.")
    opener = OpenerDirector()  # with no handler for redirects, which would carry the token along
    for handler in (ProxyHandler(), HTTPHandler(), HTTPSHandler(context=tls())):
        opener.add_handler(handler)
    request = Request(url, headers={"Authorization": f"Bearer {settings.bot_token.get_secret_value().strip()}"})
    try:
        with opener.open(request, timeout=TIMEOUT) as response:
            if response.status != 200:
                why = "the app may lack the files:read scope" if response.status < 404 else f"HTTP {response.status}"
                raise Refusal(f"Slack would not give me {name} ({why}); {_INSTEAD}.")
            content: bytes = response.read(limit)
            if len(content) < limit and response.length:
                raise HTTPException("cut short")
            return content
    except (OSError, HTTPException):
        raise Refusal(f"I could not download {name} from Slack; send it again, or {_INSTEAD}.") from None


def _decode(content: bytes, name: str) -> str:
    wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))  # what PowerShell's `>` writes
    try:
        text = content.decode("utf-16" if wide else "utf-8-sig")
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise Refusal(f"I can read only text files, and {name} is not one; {_INSTEAD}.")
    return text

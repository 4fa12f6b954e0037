"""The files attached to a message. The bot's token goes to Slack's own file host and nowhere else."""

from urllib.parse import urlsplit

from bot.chat.files import MEDIA, Attached, FileHost, read_files
from bot.slack.settings import SlackSettings
from core.values import Json


def read_attachments(files: list[Json], settings: SlackSettings, has_text: bool) -> tuple[str, ...]:
    token = {"Authorization": f"Bearer {settings.bot_token.get_secret_value().strip()}"}
    host = FileHost("Slack", "this Slack workspace", "the app may lack the files:read scope", token)
    return read_files([_attached(file, _file_origin(settings)) for file in files], host, has_text)


def _attached(file: Json, origin: str) -> Attached:
    url = file.get("url_private_download") or file.get("url_private") or ""
    media = str(file.get("mimetype")).startswith(MEDIA)
    return Attached(file.get("name") or "", url if url.startswith(origin) else "", media, file.get("size", 0))


def _file_origin(settings: SlackSettings) -> str:
    api = urlsplit(settings.api_url)
    at_slack = api.netloc in ("slack.com", "slack-gov.com")
    return f"https://files.{api.netloc}/" if at_slack else f"{api.scheme}://{api.netloc}/"

"""Calls to Slack's Web API, with every failure sorted into one that may pass and one that will not."""

from collections.abc import Iterator
from contextlib import contextmanager
from http.client import HTTPException
from typing import Any

from slack_sdk import WebClient
from slack_sdk.errors import SlackApiError, SlackRequestError
from slack_sdk.web import SlackResponse

from bot.chat.files import tls
from bot.slack.settings import SlackSettings
from core.delivery import TryLater, Undeliverable
from core.rates import RateLimit, pace
from core.runtime import Runtime

# Errors worth retrying. A bad token is among them, so that replies outlast its rotation.
_PASSING = {
    *("ratelimited", "rate_limited", "message_limit_exceeded", "update_failed"),
    *("internal_error", "fatal_error", "service_unavailable", "request_timeout"),
    *("team_added_to_org", "org_login_required", "external_channel_migrating"),
    *("invalid_auth", "token_expired", "token_revoked", "account_inactive"),
}

# Calls a minute: Slack's tier for each method, in the workspace. Posts are counted by channel.
_PER_MINUTE = {
    "chat.postMessage": 60,
    "chat.postEphemeral": 100,
    "chat.update": 50,
    "files.getUploadURLExternal": 100,
    "reactions.add": 50,
    "views.publish": 100,
}


class SlackRefused(Undeliverable):
    def __init__(self, code: str, detail: str = "") -> None:
        super().__init__(f"{code} ({detail})" if detail else code)
        self.code = code


class _Client(WebClient):
    paced_by: Runtime | None = None

    def api_call(self, api_method: str, **arguments: Any) -> SlackResponse:
        if self.paced_by and api_method in _PER_MINUTE:
            channel = arguments["json"]["channel"] if api_method == "chat.postMessage" else ""
            pace(self.paced_by, RateLimit(f"slack:{api_method}:{channel}", _PER_MINUTE[api_method], 60))
        return super().api_call(api_method, **arguments)


def web_client(settings: SlackSettings, timeout: int, paced_by: Runtime | None = None) -> WebClient:
    """Return a client that never retries, since the SDK's retry can post twice and its waits would hold a thread."""
    client = _Client(
        settings.bot_token.get_secret_value().strip(),
        base_url=settings.api_url,
        timeout=timeout,
        retry_handlers=[],
        ssl=tls() if settings.api_url.startswith("https:") else None,
    )
    client.paced_by = paced_by
    return client


@contextmanager
def calling_slack() -> Iterator[None]:
    """Turn the SDK's errors into `TryLater` or `SlackRefused`."""
    try:
        yield
    except SlackApiError as error:
        raise _sorted(error) from None
    except (OSError, HTTPException, SlackRequestError) as error:
        raise TryLater(str(getattr(error, "reason", error)) or type(error).__name__) from None


def _sorted(error: SlackApiError) -> Exception:
    response = error.response
    status = getattr(response, "status_code", 0)
    if status == 429:
        wait = str({name.lower(): value for name, value in response.headers.items()}.get("retry-after", ""))
        return TryLater("ratelimited", int(wait) if wait.isdecimal() and int(wait) else None)
    if status != 200 or not isinstance(response.data, dict):
        return TryLater(f"HTTP {status}" if status else "not an answer from Slack")
    code = str(response.get("error"))
    if code in _PASSING:
        return TryLater(code)
    return SlackRefused(
        code, response.get("needed") or "; ".join(response.get("response_metadata", {}).get("messages", []))
    )

"""Runs the Slack edge: checks the tokens, then listens, delivers and keeps user groups fresh until it is left."""

import logging
import socket
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from redis import RedisError
from slack_bolt import App
from slack_bolt.adapter.socket_mode import SocketModeHandler
from slack_sdk import WebClient
from slack_sdk.errors import SlackClientNotConnectedError
from slack_sdk.socket_mode import SocketModeClient
from slack_sdk.socket_mode.request import SocketModeRequest

from bot.slack.api import SlackRefused, calling_slack, web_client
from bot.slack.listeners import build_app
from bot.slack.manifest import ESSENTIAL_SCOPES, SCOPES
from bot.slack.sender import SlackSender
from bot.slack.settings import SlackSettings
from bot.slack.workspace import Workspace
from core.delivery import Dispatcher, TryLater
from core.errors import KubehandError
from core.runtime import Runtime
from core.values import Json
from core.wording import series

LISTENERS = 16
SEND_TIMEOUT = 10
LOOKUP_TIMEOUT = 2  # for calls made while Slack waits its 3 s for an acknowledgement
GROUP_CHECK = 5  # seconds until a group that was added to the config is noticed

_BAD_TOKEN = ("invalid_auth", "token_expired", "token_revoked", "account_inactive")

log = logging.getLogger(__name__)


@contextmanager
def slack_edge(runtime: Runtime, settings: SlackSettings) -> Iterator[str]:
    """Run the edge, and yield "Socket Mode" or its endpoint's URL. Leaving stops listening, then sending."""
    sending, asking = web_client(settings, SEND_TIMEOUT, runtime), web_client(settings, LOOKUP_TIMEOUT)
    identity, missing = sign_in(settings, sending)
    for scope in missing:
        log.warning("The Slack app lacks the scope %s, so Kubehand cannot %s.", scope, SCOPES[scope])
    workspace = Workspace(runtime, asking, identity)
    app = build_app(runtime, settings, workspace, asking)
    send = SlackSender(runtime.store, sending, Workspace(runtime, sending, identity))
    with ExitStack() as running:
        running.enter_context(_refreshing_groups(workspace))
        running.enter_context(Dispatcher(runtime.store, "slack", send))
        if settings.app_token:
            yield running.enter_context(_socket_mode(app, sending, settings.app_token.get_secret_value().strip()))
        else:
            from bot.slack.endpoint import listening  # Socket Mode does without aiohttp

            yield running.enter_context(listening(app, settings.host, settings.port, LISTENERS))


def _check(settings: SlackSettings) -> None:
    if not settings.bot_token.get_secret_value().strip().startswith("xoxb-"):
        raise KubehandError("Set KUBEHAND_SLACK_BOT_TOKEN to the app's Bot User OAuth Token, which starts with xoxb-.")
    if settings.app_token and not settings.app_token.get_secret_value().strip().startswith("xapp-"):
        raise KubehandError("KUBEHAND_SLACK_APP_TOKEN should be an app-level token, which starts with xapp-.")
    if not settings.app_token and not settings.signing_secret.get_secret_value().strip():
        raise KubehandError(
            "Set KUBEHAND_SLACK_APP_TOKEN for Socket Mode, or KUBEHAND_SLACK_SIGNING_SECRET for events over HTTP."
        )


@contextmanager
def _using(variable: str, client: WebClient) -> Iterator[None]:
    try:
        with calling_slack():
            yield
    except (TryLater, SlackRefused) as error:
        if isinstance(error, SlackRefused) or str(error) in _BAD_TOKEN:
            raise KubehandError(f"Slack refused {variable} ({error}); copy it again from the app's settings.") from None
        raise KubehandError(f"Cannot reach Slack at {client.base_url} ({error}); check the network.") from None


def sign_in(settings: SlackSettings, client: WebClient) -> tuple[Json, list[str]]:
    """Check the tokens. Return the bot's identity, and the optional scopes that it lacks."""
    _check(settings)
    with _using("KUBEHAND_SLACK_BOT_TOKEN", client):
        answer = client.auth_test()
    granted = {name.lower(): value for name, value in answer.headers.items()}.get("x-oauth-scopes")
    missing = [scope for scope in SCOPES if granted and scope not in granted.replace(" ", "").split(",")]
    if essential := [scope for scope in missing if scope in ESSENTIAL_SCOPES]:
        raise KubehandError(f"The Slack app lacks {series(essential)}; add that to its bot scopes and reinstall it.")
    return {name: answer.get(name) for name in ("user", "user_id", "team", "team_id", "enterprise_id")}, missing


def socket_url(client: WebClient, token: str) -> str:
    with _using("KUBEHAND_SLACK_APP_TOKEN", client):
        return str(client.apps_connections_open(app_token=token)["url"])


class _SocketHandler(SocketModeHandler):
    def handle(self, client: SocketModeClient, req: SocketModeRequest) -> None:  # type: ignore[override]
        # Otherwise each acknowledgement would wait until the network had confirmed the one before it.
        if sock := client.current_session and client.current_session.sock:
            with suppress(OSError):
                sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        # The socket closed before the ack. The request is stored, so Slack's redelivery will be seen as a duplicate.
        with suppress(SlackClientNotConnectedError):
            super().handle(client, req)


@contextmanager
def _socket_mode(app: App, client: WebClient, token: str) -> Iterator[str]:
    url = socket_url(client, token)
    handler = _SocketHandler(app, token, web_client=client, ping_interval=5, concurrency=LISTENERS)
    try:
        handler.client.wss_uri = url
        handler.client.connect()
        if not handler.client.is_connected():
            raise KubehandError("Cannot open a WebSocket to Slack; check that the network and any proxy allow one.")
        yield "Socket Mode"
    finally:
        # Closing can cut a frame short, which the SDK would then fail to parse. Slack sends such an event again.
        handler.client.enqueue_message = lambda message: None  # type: ignore[method-assign]
        handler.client.close()


@contextmanager
def _refreshing_groups(workspace: Workspace) -> Iterator[None]:
    def refresh() -> None:
        try:
            workspace.refresh_groups()
        except Exception as error:  # the next round must still run, or the groups' members lose their rights
            expected = isinstance(error, RedisError | KubehandError)
            log.warning("Could not refresh the user groups: %s", error, exc_info=not expected)

    def keep_refreshing() -> None:
        while not stopping.wait(GROUP_CHECK):
            refresh()

    stopping = threading.Event()
    refresh()  # before the first click can arrive
    threading.Thread(target=keep_refreshing, name="slack-groups", daemon=True).start()
    try:
        yield
    finally:
        stopping.set()

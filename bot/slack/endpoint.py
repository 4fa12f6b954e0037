"""Where Slack posts signed events and clicks when Socket Mode is not used. Bolt checks the signature."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

from aiohttp import web
from slack_bolt import App, BoltRequest

from bot.chat.serving import serving
from bot.slack.manifest import EVENTS_PATH


@contextmanager
def listening(app: App, host: str, port: int, threads: int) -> Iterator[str]:
    """Serve in the background, and yield the endpoint's URL. Leaving lets requests under way finish."""

    async def receive(request: web.Request) -> web.Response:
        if not request.headers.get("X-Slack-Request-Timestamp", "").isdecimal():
            raise web.HTTPUnauthorized
        try:
            incoming = BoltRequest(body=(await request.read()).decode(), headers=dict(request.headers))
        except (ValueError, TypeError, AttributeError, LookupError, RecursionError):  # Bolt parses before it verifies
            raise web.HTTPBadRequest from None
        answer = await asyncio.to_thread(app.dispatch, incoming)
        return web.Response(status=answer.status, body=answer.body.encode(), headers=answer.first_headers())

    server = web.Application()
    server.router.add_post(EVENTS_PATH, receive)
    with serving(server, host, port, threads, "KUBEHAND_SLACK_HOST and KUBEHAND_SLACK_PORT") as origin:
        yield origin + EVENTS_PATH

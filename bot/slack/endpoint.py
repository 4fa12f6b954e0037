"""Where Slack posts signed events and clicks when Socket Mode is not used. Bolt checks the signature."""

import asyncio
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from aiohttp import web
from slack_bolt import App, BoltRequest

from bot.slack.manifest import EVENTS_PATH
from core.errors import KubehandError

DRAIN_SECONDS = 10


@contextmanager
def listening(app: App, host: str, port: int, threads: int) -> Iterator[str]:
    """Serves in the background, and gives the endpoint's URL. Leaving lets requests under way finish."""

    async def receive(request: web.Request) -> web.Response:
        if not request.headers.get("X-Slack-Request-Timestamp", "").isdecimal():
            raise web.HTTPUnauthorized
        try:
            incoming = BoltRequest(body=(await request.read()).decode(), headers=dict(request.headers))
        except (ValueError, TypeError, AttributeError, LookupError, RecursionError):  # Bolt parses before it verifies
            raise web.HTTPBadRequest from None
        answer = await loop.run_in_executor(pool, app.dispatch, incoming)
        return web.Response(status=answer.status, body=answer.body.encode(), headers=answer.first_headers())

    server = web.Application()
    server.router.add_post(EVENTS_PATH, receive)
    runner = web.AppRunner(server, access_log=None, shutdown_timeout=DRAIN_SECONDS)

    async def start() -> None:
        await runner.setup()
        await web.TCPSite(runner, host, port).start()

    loop, pool = asyncio.new_event_loop(), ThreadPoolExecutor(threads, thread_name_prefix="slack-http")
    thread = threading.Thread(target=loop.run_forever, name="slack-http", daemon=True)
    thread.start()
    try:
        try:
            asyncio.run_coroutine_threadsafe(start(), loop).result()
        except OSError as error:
            raise KubehandError(
                f"Cannot listen on {host}:{port} ({error.strerror}); check KUBEHAND_SLACK_HOST and KUBEHAND_SLACK_PORT."
            ) from None
        yield f"http://{host}:{runner.addresses[0][1]}{EVENTS_PATH}"
    finally:
        asyncio.run_coroutine_threadsafe(runner.cleanup(), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        pool.shutdown()
        loop.close()

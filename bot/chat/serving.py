"""An HTTP endpoint in a thread of its own, for an edge that its platform posts to."""

import asyncio
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from aiohttp import web

from core.errors import KubehandError

DRAIN_SECONDS = 10


@contextmanager
def serving(server: web.Application, host: str, port: int, threads: int, settings: str) -> Iterator[str]:
    """Serve in the background and yield the origin. Handlers block only in `asyncio.to_thread`. Leaving drains it.

    `settings` names the variables to check if the address is taken.
    """
    runner = web.AppRunner(server, access_log=None, shutdown_timeout=DRAIN_SECONDS)

    async def start() -> None:
        await runner.setup()
        await web.TCPSite(runner, host, port).start()

    loop, pool = asyncio.new_event_loop(), ThreadPoolExecutor(threads, thread_name_prefix="http")
    loop.set_default_executor(pool)
    thread = threading.Thread(target=loop.run_forever, name="http", daemon=True)
    thread.start()
    try:
        try:
            asyncio.run_coroutine_threadsafe(start(), loop).result()
        except OSError as error:
            raise KubehandError(f"Cannot listen on {host}:{port} ({error.strerror}); check {settings}.") from None
        yield f"http://{host}:{runner.addresses[0][1]}"
    finally:
        asyncio.run_coroutine_threadsafe(runner.cleanup(), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        pool.shutdown()
        loop.close()

"""What the terminal provides for itself when nothing is set: a secret key, and a Redis that keeps its data.

That Redis listens on a socket in the user's own state folder, and runs only while some command is using it.
"""

import fcntl
import os
import secrets
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import click
import platformdirs
from pydantic import SecretStr
from redis import Redis, RedisError

from core.errors import KubehandError
from core.request import stable_id
from core.runtime import Runtime, open_runtime
from core.settings import read_settings
from core.store import redis_trouble

_START_WAIT = 20
_LONGEST_SOCKET_PATH = 100


@contextmanager
def terminal_runtime() -> Iterator[Runtime]:
    settings = read_settings()
    folder = (settings.state_dir or platformdirs.user_state_path("kubehand") / "terminal").expanduser().absolute()
    with ExitStack() as stack:
        try:
            if settings.secret_key is None:
                settings = settings.model_copy(update={"secret_key": SecretStr(_secret_key(folder))})
            if settings.redis_url is None:
                settings = settings.model_copy(update={"redis_url": stack.enter_context(_private_redis(folder))})
        except OSError as error:
            raise KubehandError(f"Cannot keep state in {folder} ({error.strerror}); set KUBEHAND_STATE_DIR.") from None
        try:
            yield open_runtime(settings)
        except RedisError as error:
            raise redis_trouble(settings.redis_url or "", error) from None


@contextmanager
def _exclusively(folder: Path) -> Iterator[None]:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with (folder / "setup.lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _secret_key(folder: Path) -> str:
    file = folder / "secret-key"
    with _exclusively(folder):
        if not file.exists():
            file.touch(mode=0o600)
            file.write_text(secrets.token_hex(32))
        return file.read_text().strip()


@contextmanager
def _private_redis(folder: Path) -> Iterator[str]:
    with _exclusively(folder):
        socket, users = _socket_path(folder), (folder / "users.lock").open("a")
        fcntl.flock(users, fcntl.LOCK_SH)
        redis = Redis.from_url(f"unix://{socket}")
        if not _answers(redis):
            _start(folder, socket, redis)
    try:
        yield f"unix://{socket}"
    finally:
        with _exclusively(folder), users, suppress(BlockingIOError, RedisError):
            fcntl.flock(users, fcntl.LOCK_EX | fcntl.LOCK_NB)  # granted only to the last user
            redis.shutdown()


def _socket_path(folder: Path) -> Path:
    if len(os.fsencode(folder / "redis.sock")) <= _LONGEST_SOCKET_PATH:
        return folder / "redis.sock"
    short = Path(tempfile.gettempdir()) / f"kubehand-{stable_id(str(folder))}"
    short.mkdir(mode=0o700, exist_ok=True)
    if short.lstat().st_uid != os.getuid():
        raise KubehandError(f"{short} belongs to someone else; set KUBEHAND_STATE_DIR to a shorter path.")
    return short / "redis.sock"


def _start(folder: Path, socket: Path, redis: Redis) -> None:
    options = {"port": 0, "unixsocket": socket, "unixsocketperm": 700, "dir": folder, "logfile": folder / "redis.log"}
    options |= {"appendonly": "yes", "save": "", "loglevel": "warning", "auto-aof-rewrite-min-size": "4mb"}
    command = [_program(), *(word for name, value in options.items() for word in (f"--{name}", str(value)))]
    quiet = subprocess.DEVNULL
    process = subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=True)
    deadline = time.monotonic() + _START_WAIT
    while not _answers(redis):
        if process.poll() is not None or time.monotonic() > deadline:
            process.kill()
            raise KubehandError(f"The private Redis did not start; see {folder / 'redis.log'}.")
        time.sleep(0.005)


def _program() -> str:
    if found := shutil.which("redis-server") or shutil.which("valkey-server"):
        return found
    from lab.cluster import LabError, redis_server_path

    try:
        return str(redis_server_path(progress=lambda line: click.echo(line, err=True)))
    except LabError as error:
        raise KubehandError(f"Install Redis, or set KUBEHAND_REDIS_URL; it could not be fetched: {error}") from None


def _answers(redis: Redis) -> bool:
    try:
        return bool(redis.ping())
    except RedisError:
        return False

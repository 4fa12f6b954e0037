"""The process that owns a lab and removes every trace of it, however its starter ends.

Usage: supervisor FOLDER STARTER_PID attached|detached. It inherits the folder's lock, and prints one line: "ready", or
why not. It has a session of its own, so a signal to the starter's process group leaves it alive to clean up.
"""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from pathlib import Path

from lab.cluster import state
from lab.cluster.credentials import write_credentials
from lab.cluster.errors import LabError
from lab.cluster.host import UNSHARE
from lab.cluster.processes import Programs, dying_with_parent, log_tail, python_module
from lab.cluster.state import READY, SUPERVISOR_PID, Settings


class Supervisor:
    def __init__(self, settings: Settings, starter: int, detached: bool) -> None:
        self._settings = settings
        self._starter: int | None = starter
        self._detached = detached
        self._signalled = False

    def run(self) -> None:
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, self._on_signal)
        folder = self._settings.path()
        with ExitStack() as cleanup:
            cleanup.callback(folder.rmdir)
            cleanup.callback(state.clear, folder)
            try:
                self._serve(cleanup)
            except (LabError, OSError) as error:
                _report(str(error))

    def _serve(self, cleanup: ExitStack) -> None:
        settings = self._settings
        settings.path(SUPERVISOR_PID).write_text(str(os.getpid()))
        settings.path("logs").mkdir()
        write_credentials(settings)
        redis = Programs(settings.path("logs"))
        cleanup.callback(redis.stop)
        redis.start(_redis_command(settings))
        redis.wait_until(lambda: _accepts(settings.redis_port), "Redis")
        services = _start_services(settings)
        cleanup.callback(_stop_services, services)

        announced = False
        while not self._signalled and self._starter in (None, os.getppid()):
            if services.poll() is not None:
                raise LabError(log_tail(settings.path("logs", "services.log")) or "The cluster's process was killed.")
            if not announced and settings.path(READY).exists():
                announced = True
                self._starter = None if self._detached else self._starter
                _report(READY)
            time.sleep(0.1)

    def _on_signal(self, *_: object) -> None:
        self._signalled = True


def _redis_command(settings: Settings) -> list[str]:
    """The password goes in a file, to stay out of the list of processes."""
    file = settings.path("pki", "redis.conf")
    file.write_text(f"requirepass {settings.redis_password}\n")
    options = {"bind": "127.0.0.1", "port": str(settings.redis_port), "dir": settings.folder, "save": ""}
    words = (word for name, value in options.items() for word in (f"--{name}", value))
    return [settings.redis_server, str(file), *words]


def _accepts(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def _start_services(settings: Settings) -> subprocess.Popen[bytes]:
    command = [*python_module("services"), settings.folder]
    inherited = []
    with ExitStack() as stack:
        if settings.node_programs:
            # A socket stays in the network namespace where it was made, which is how the API gets out of the lab's.
            listener = stack.enter_context(socket.create_server(("127.0.0.1", settings.api_port), backlog=1024))
            inherited = [listener.fileno()]
            command = [*UNSHARE, *command, str(listener.fileno())]
        log = stack.enter_context(settings.path("logs", "services.log").open("wb"))
        return subprocess.Popen(
            command, stdout=log, stderr=log, pass_fds=inherited, process_group=0, preexec_fn=dying_with_parent()
        )


def _stop_services(services: subprocess.Popen[bytes]) -> None:
    # The group, because `unshare` does not pass signals on. When the first process of the namespace exits, the kernel
    # kills every container with it, and `unshare` returns only after that.
    if services.poll() is None:
        os.killpg(services.pid, signal.SIGTERM)
        try:
            services.wait(10)
        except subprocess.TimeoutExpired:
            os.killpg(services.pid, signal.SIGKILL)
            services.wait()


def _report(line: str) -> None:
    with suppress(BrokenPipeError):
        os.write(sys.stdout.fileno(), f"{line}\n".encode())


if __name__ == "__main__":
    Supervisor(Settings.load(Path(sys.argv[1])), int(sys.argv[2]), sys.argv[3] == "detached").run()

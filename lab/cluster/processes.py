"""Run the lab's programs so that none can outlive the process that started it."""

import ctypes
import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from lab.cluster.errors import LabError
from lab.cluster.waiting import wait_for

START_TIMEOUT = 120
_PR_SET_PDEATHSIG = 1


def free_ports(count: int) -> list[int]:
    """Return loopback ports that the kernel gives to nobody else for a minute. Binding one needs SO_REUSEADDR."""
    ports = []
    for _ in range(count):
        with socket.create_server(("127.0.0.1", 0)) as server, socket.create_connection(server.getsockname()):
            server.accept()[0].close()  # Closing this end first leaves the port in TIME_WAIT.
            ports.append(server.getsockname()[1])
    return ports


def python_module(name: str) -> list[str]:
    return [sys.executable, "-P", "-m", f"lab.cluster.{name}"]


def python_environment() -> dict[str, str]:
    """An environment in which a child imports this very copy of the lab, installed or not."""
    search = [str(Path(__file__).parents[2]), *filter(None, [os.environ.get("PYTHONPATH")])]
    return {**os.environ, "PYTHONPATH": os.pathsep.join(search)}


def dying_with_parent() -> Callable[[], None]:
    """A `preexec_fn` that has the kernel kill the child when its parent goes, even by SIGKILL."""
    prctl = ctypes.CDLL(None).prctl
    return lambda: prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def log_tail(log: Path) -> str:
    return " ".join(log.read_text(errors="replace").strip().splitlines()[-2:])[-500:]


class Programs:
    """Long-running programs, each with a log file named after it."""

    def __init__(self, logs: Path) -> None:
        self._logs = logs
        self._running: dict[str, tuple[subprocess.Popen[bytes], Mapping[str, str]]] = {}

    def start(self, command: Sequence[str | Path], environment: Mapping[str, str] | None = None) -> None:
        name = Path(command[0]).name
        # None of the caller's proxies, credentials or ETCD_* settings may reach the cluster.
        environment = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin", **(environment or {})}
        with (self._logs / f"{name}.log").open("ab") as log:
            process = subprocess.Popen(
                command,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                preexec_fn=dying_with_parent(),
            )
        self._running[name] = (process, environment)

    def wait_until(self, ready: Callable[[], object], what: str) -> None:
        """Wait, but fail at once, with its last words, if a program exits."""

        def check() -> object:
            for name, (process, _) in self._running.items():
                if process.poll() is not None:
                    raise LabError(f"{name} exited while starting: {log_tail(self._logs / f'{name}.log')}")
            return ready()

        wait_for(check, START_TIMEOUT, what)

    def keep_running(self) -> None:
        """Restart what exits, and reap the orphans that fall to the first process of a PID namespace."""
        while True:
            pid, _ = os.wait()
            for process, environment in list(self._running.values()):
                if process.pid == pid:
                    time.sleep(1)
                    self.start(process.args, environment)  # type: ignore[arg-type]

    def stop(self, timeout: float = 0) -> None:
        """With `timeout`, each program first has that many seconds to end its own children."""
        for process, _ in self._running.values():
            if timeout:
                process.terminate()
                with suppress(subprocess.TimeoutExpired):
                    process.wait(timeout)
            process.kill()
            process.wait()

"""Start, find and stop labs."""

import os
import secrets
import signal
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import platformdirs

from lab.cluster import cgroups, host, programs, state
from lab.cluster.errors import LabError
from lab.cluster.handle import Lab
from lab.cluster.processes import START_TIMEOUT, free_ports, python_environment, python_module
from lab.cluster.programs import Progress, silent
from lab.cluster.state import READY, SETTINGS, SUPERVISOR_PID, Settings
from lab.cluster.waiting import try_lock, wait_for

_TEMPORARY_PREFIX = "kubehand-lab-"

_Started = tuple[Lab, subprocess.Popen[str]]


class _StoppedError(LabError):
    """Somebody ended the lab on purpose, so it must not be tried again with a simulated node."""


@contextmanager
def start_lab(
    state_dir: Path | None = None, real_node: bool | None = None, progress: Progress = silent
) -> Iterator[Lab]:
    """Run a lab, in a temporary folder by default, until the block or this process ends.

    `real_node=True` demands a real node and False declines one; None takes one if this machine can run it.
    """
    lab, supervisor = _start(state_dir and _folder(state_dir), real_node, progress, detached=False)
    try:
        yield lab
    finally:
        _stop(supervisor, lab.state_dir)


def bring_up(state_dir: Path | None = None, real_node: bool | None = None, progress: Progress = silent) -> Lab:
    """Start a lab that outlives this process, or return the one that is already up."""
    host.require_supported()
    folder = _folder(state_dir)
    if not _is_running(folder):
        return _start(folder, real_node, progress, detached=True)[0]
    progress("The lab is already up.")
    lab = attach_lab(folder)
    if real_node not in (None, lab.real_node):
        raise LabError("The lab is already up with the other kind of node. Run `kubehand lab down` first.")
    return lab


def attach_lab(state_dir: Path | None = None) -> Lab:
    """The lab that `kubehand lab up` started."""
    host.require_supported()
    folder = _folder(state_dir)

    def ready() -> bool:
        if not _is_running(folder):
            raise LabError(f"No lab is running in {folder}. Start one with `kubehand lab up`.")
        return (folder / READY).exists()

    wait_for(ready, START_TIMEOUT, f"the lab in {folder} to start")
    return Lab(Settings.load(folder))


def bring_down(state_dir: Path | None = None) -> bool:
    """Stop a lab, or clear what a crash left of it. Return whether there was anything to do."""
    host.require_supported()
    folder = _folder(state_dir)
    _clear_crashed_temporary_labs()
    found = (folder / SETTINGS).exists()

    def stopped() -> bool:
        if not _is_running(folder):
            return True
        with suppress(FileNotFoundError, ValueError, ProcessLookupError):  # It is just starting, or just ending.
            os.kill(int((folder / SUPERVISOR_PID).read_text()), signal.SIGTERM)
        return False

    wait_for(stopped, 90, f"the lab in {folder} to stop")
    _clear_if_crashed(folder)
    return found


def _folder(state_dir: Path | None) -> Path:
    chosen = state_dir or os.environ.get("KUBEHAND_LAB_DIR") or platformdirs.user_state_path("kubehand") / "lab"
    return Path(chosen).resolve()


def _start(folder: Path | None, real_node: bool | None, progress: Progress, detached: bool) -> _Started:
    host.require_supported()
    if real_node:
        host.require_real_node_support()
    _clear_crashed_temporary_labs()
    if folder:
        _make_vacant(folder)
    kubernetes, redis = programs.kubernetes_programs(progress), programs.redis_server_path(progress)

    def launch(node_programs: Path | None, why_simulated: str | None) -> _Started:
        progress(f"Starting the control plane, Redis and a {'real' if node_programs else 'simulated'} node")
        api_port, redis_port = free_ports(2)
        settings = Settings(
            folder="",
            kubernetes_programs=str(kubernetes),
            redis_server=str(redis),
            node_programs=str(node_programs) if node_programs else None,
            why_simulated=why_simulated,
            cgroups=cgroups.choose() if node_programs else [],
            api_port=api_port,
            redis_port=redis_port,
            redis_password=secrets.token_hex(24),
        )
        return _launch(replace(settings, folder=str(folder or tempfile.mkdtemp(prefix=_TEMPORARY_PREFIX))), detached)

    if real_node is False:
        return launch(None, "A simulated node was asked for.")
    try:
        host.require_real_node_support()
        return launch(programs.node_programs(progress), None)
    except LabError as error:
        if real_node or isinstance(error, _StoppedError):
            raise
        progress(f"Using a simulated node, which only marks pods as running. {error}")
        return launch(None, str(error))


def _launch(settings: Settings, detached: bool) -> _Started:
    folder = settings.path()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        folder.chmod(0o700)
    except OSError as error:
        raise LabError(f"The lab cannot keep its state in {folder}: {error.strerror}.") from error
    lock = try_lock(folder)
    if lock is None:
        raise LabError(f"A lab is already running in {folder}.")
    try:
        settings.save()
        supervisor = subprocess.Popen(
            [*python_module("supervisor"), str(folder), str(os.getpid()), "detached" if detached else "attached"],
            env=python_environment(),
            cwd="/",
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            pass_fds=[lock],
            start_new_session=True,
        )
    finally:
        os.close(lock)
    assert supervisor.stdout
    try:
        with supervisor.stdout as report:
            if not (line := report.readline()):
                raise _StoppedError("The lab was stopped while it was starting.")
            if line.strip() != READY:
                raise LabError(f"The lab did not start: {(line + report.read()).strip()}")
        return Lab(settings), supervisor
    except BaseException:
        _stop(supervisor, folder)
        raise


def _stop(supervisor: subprocess.Popen[str], folder: Path) -> None:
    supervisor.terminate()
    supervisor.wait()
    _clear_if_crashed(folder)  # It may have been too young to handle the signal.


def _is_running(folder: Path) -> bool:
    if not (folder / SETTINGS).exists():
        return False
    try:
        lock = try_lock(folder, shared=True)  # Two who ask at once must not take each other for the lab.
    except FileNotFoundError:
        return False
    if lock is not None:
        os.close(lock)
    return lock is None


def _make_vacant(folder: Path) -> None:
    """The folder is deleted with the lab, so it must hold nothing else."""
    if _is_running(folder):
        raise LabError(f"A lab is already running in {folder}.")
    _clear_if_crashed(folder)
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise LabError(f"{folder} is not an empty folder, and the lab deletes its folder when it stops.")


def _clear_if_crashed(folder: Path) -> None:
    with suppress(FileNotFoundError):  # Somebody else has just cleared it.
        if (folder / SETTINGS).exists() and (lock := try_lock(folder)) is not None:
            try:
                state.clear(folder)
                folder.rmdir()
            finally:
                os.close(lock)


def _clear_crashed_temporary_labs() -> None:
    for folder in Path(tempfile.gettempdir()).glob(f"{_TEMPORARY_PREFIX}*"):
        with suppress(FileNotFoundError):
            if not folder.is_symlink() and folder.lstat().st_uid == os.geteuid():
                _clear_if_crashed(folder)

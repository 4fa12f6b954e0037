"""Give the real node a cgroup tree of its own, so that kubelet never sees or changes the machine's."""

import os
import secrets
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from lab.cluster.errors import LabError
from lab.cluster.waiting import wait_for

ROOT = Path("/sys/fs/cgroup")
_NEEDED = {"cpu", "memory", "pids"}


def is_unified() -> bool:
    return (ROOT / "cgroup.controllers").exists()


def hierarchies() -> dict[str, tuple[Path, str]]:
    """For cgroup v1: each hierarchy's controllers, with where it is mounted and this process's place in it."""
    found = {}
    for controllers, place in _memberships().items():
        mount = ROOT / controllers.removeprefix("name=")
        if controllers and mount.is_dir():
            found[controllers] = (mount, place)
    return found


def choose() -> list[str]:
    """Name the cgroups to make, ahead of making them, so that a crash cannot leave one unrecorded."""
    name = f"kubehand-lab-{secrets.token_hex(4)}"
    if is_unified():
        return [str(_delegating_ancestor() / name)]
    # A container may be shown only its own subtree, in which case its place is the mount itself.
    parents = [mount / place if (mount / place).is_dir() else mount for mount, place in hierarchies().values()]
    if not parents:
        raise LabError(f"A real node needs cgroups, and none are mounted at {ROOT}.")
    return [str(parent / name) for parent in parents]


def enter(groups: Iterable[str]) -> None:
    """Make the cgroups and move this process into them."""
    for group in map(Path, groups):
        group.mkdir()
        for setting in ("cpuset.cpus", "cpuset.mems"):  # In v1 these start empty, and admit no process.
            if (group / setting).exists() and not is_unified():
                (group / setting).write_text((group.parent / setting).read_text())
        (group / "cgroup.procs").write_text("0")


def delegate() -> None:
    """In v2 a cgroup holds either processes or controlled children, so step down into a leaf."""
    enter([str(ROOT / "init")])
    controllers = (ROOT / "cgroup.controllers").read_text().split()
    (ROOT / "cgroup.subtree_control").write_text(" ".join(f"+{name}" for name in controllers))


def remove(groups: Iterable[str]) -> None:
    """Remove the cgroups, waiting for their dying processes to leave."""

    def removed(group: str) -> bool:
        for folder, _, _ in os.walk(group, topdown=False):
            with suppress(OSError):
                Path(folder).rmdir()
        return not Path(group).exists()

    groups = list(groups)
    wait_for(lambda: all(map(removed, groups)), 60, "the lab's cgroups to empty")


def _memberships() -> dict[str, str]:
    rows = (line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines())
    return {controllers: place.lstrip("/") for _, controllers, place in rows}


def _delegating_ancestor() -> Path:
    own = ROOT / _memberships()[""]
    for group in (own, *own.parents):
        control = group / "cgroup.subtree_control"
        if control.exists() and set(control.read_text().split()) >= _NEEDED:
            return group
    raise LabError("A real node needs the cpu, memory and pids cgroup controllers, which are not delegated here.")

"""What this machine can run, checked before anything is fetched."""

import os
import platform
import shutil
import subprocess

from lab.cluster.errors import LabError

UNSHARE = ("unshare", "--net", "--mount", "--pid", "--uts", "--ipc", "--fork", "--kill-child", "--mount-proc")


def require_supported() -> None:
    if (platform.system(), platform.machine()) != ("Linux", "x86_64"):
        raise LabError(
            f"The lab runs only on x86-64 Linux, and this is {platform.system()} on {platform.machine()}. "
            "Use a cluster from kind (`kind create cluster`) or Docker Desktop instead: "
            "point KUBECONFIG at it and run `kubehand chat`."
        )


def require_real_node_support() -> None:
    if os.geteuid() != 0:
        raise LabError("A real node needs root.")
    for program in ("unshare", "mount"):
        if not shutil.which(program):
            raise LabError(f"A real node needs `{program}`, which is not on PATH.")
    trial = subprocess.run([*UNSHARE, "true"], capture_output=True, text=True, check=False)
    if trial.returncode:
        raise LabError(f"A real node needs namespaces, which this machine refuses ({trial.stderr.strip()}).")

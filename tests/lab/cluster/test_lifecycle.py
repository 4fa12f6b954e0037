"""Labs of their own, started and ended in every way, with the machine inspected afterwards."""

import os
import platform
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
import redis
from click.testing import CliRunner

from bot.cli.lab import lab as lab_command
from lab.cluster import APP_IMAGES, NODE_NAME, LabError, attach_lab, bring_down, start_lab
from lab.cluster.processes import python_environment
from lab.cluster.state import SUPERVISOR_PID, Settings
from lab.cluster.waiting import wait_for

pytestmark = pytest.mark.lab

STARTER = """
import pathlib, signal, sys
from lab.cluster import start_lab
signal.signal(signal.SIGINT, signal.default_int_handler)  # a run in the background inherits that it is ignored
with start_lab(pathlib.Path(sys.argv[1])):
    print("up", flush=True)
    sys.stdin.read()
"""


@pytest.fixture
def folder(tmp_path):
    yield tmp_path / "lab"
    bring_down(tmp_path / "lab")


@pytest.fixture
def starter(folder):
    command = [sys.executable, "-c", STARTER, folder]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, env=python_environment(), process_group=0, **pipes) as process:
        yield process
        process.kill()


def living_parents():
    parents = {}
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            state, parent = stat.read_text().rpartition(")")[2].split()[:2]
            if state != "Z":
                parents[int(stat.parent.name)] = int(parent)
    return parents


def supervisor_of(folder):
    return int((folder / SUPERVISOR_PID).read_text())


def processes_of(folder):
    parents, family = living_parents(), {supervisor_of(folder)}
    while children := {pid for pid, parent in parents.items() if parent in family} - family:
        family |= children
    assert len(family) >= 7
    return family


def run_a_pod(lab):
    lab.kubectl("run", "app", f"--image={APP_IMAGES[0]}")
    lab.kubectl("wait", "--for=condition=Ready", "pod/app", "--timeout=120s")


def test_an_ordinary_user_gets_a_simulated_node_and_is_told_why(monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    said = []
    with start_lab(progress=said.append) as lab:
        run_a_pod(lab)
        assert redis.Redis.from_url(lab.redis_url).ping()
        with pytest.raises(redis.AuthenticationError):
            redis.Redis.from_url("redis://" + lab.redis_url.rpartition("@")[2]).ping()
        assert lab.kubectl("get", "nodes", "-o=name").split() == [f"node/{NODE_NAME}"]
        with pytest.raises(LabError, match="already running"), start_lab(lab.state_dir):
            pass
        processes = processes_of(lab.state_dir)
    assert not lab.real_node
    assert any("simulated" in line and "needs root" in line for line in said)
    assert not processes & set(living_parents())
    assert not lab.state_dir.exists()


@pytest.mark.node
def test_nothing_is_left_after_sigkill_of_the_starter_and_its_whole_group(starter, folder):
    assert starter.stdout.readline() == b"up\n"
    run_a_pod(attach_lab(folder))
    processes, cgroups = processes_of(folder), [Path(group) for group in Settings.load(folder).cgroups]
    assert any((group / "kubepods").is_dir() for group in cgroups)
    assert str(folder) not in Path("/proc/self/mountinfo").read_text()

    os.killpg(starter.pid, signal.SIGKILL)

    wait_for(lambda: not processes & set(living_parents()), 60, "the lab's processes to end")
    assert not folder.exists()
    assert not any(group.exists() for group in cgroups)


def test_ctrl_c_while_the_lab_is_starting_leaves_nothing(starter, folder):
    log = folder / "logs" / "kube-apiserver.log"
    wait_for(lambda: log.exists() or starter.poll() is not None, 200, "the lab to be half started")
    cgroups = Settings.load(folder).cgroups
    supervisor = supervisor_of(folder)

    os.killpg(starter.pid, signal.SIGINT)

    starter.wait(60)
    assert supervisor not in living_parents()
    assert not any(Path(path).exists() for path in [folder, *cgroups])


def test_up_is_idempotent_and_down_clears_what_a_killed_supervisor_left(folder):
    def run(verb):
        result = CliRunner().invoke(lab_command, [verb, "--state-dir", str(folder)])
        assert result.exit_code == 0, result.output
        return result

    first, second = run("up"), run("up")
    assert first.stdout == second.stdout
    assert first.stdout.startswith(f"export KUBECONFIG={folder}/")
    assert "already up" in second.stderr
    processes, cgroups = processes_of(folder), Settings.load(folder).cgroups

    os.kill(supervisor_of(folder), signal.SIGKILL)

    wait_for(lambda: not processes & set(living_parents()), 60, "the lab's processes to end")
    with pytest.raises(LabError, match="No lab is running"):
        attach_lab(folder)
    assert run("down").stdout == "The lab is down.\n"
    assert not any(Path(path).exists() for path in [folder, *cgroups])
    assert run("down").stdout == "No lab was running.\n"


def test_a_folder_with_other_files_in_it_is_refused_and_never_deleted(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(LabError, match="not an empty folder"), start_lab(tmp_path):
        pass
    assert not bring_down(tmp_path)
    assert (tmp_path / "notes.txt").read_text() == "mine"


def test_demanding_a_real_node_without_root_is_an_error(monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    with pytest.raises(LabError, match="needs root"), start_lab(real_node=True):
        pass


@pytest.mark.parametrize(("system", "machine"), [("Darwin", "arm64"), ("Windows", "AMD64"), ("Linux", "aarch64")])
def test_other_platforms_are_pointed_to_kind(monkeypatch, system, machine):
    monkeypatch.setattr(platform, "system", lambda: system)
    monkeypatch.setattr(platform, "machine", lambda: machine)
    result = CliRunner().invoke(lab_command, ["up"])
    assert result.exit_code == 1
    assert all(word in result.stderr for word in (system, "kind", "Docker Desktop", "KUBECONFIG", "kubehand chat"))

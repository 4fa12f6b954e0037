"""Stopwatches and scales: how long an answer or a command takes, and how much memory processes hold."""

import statistics
import subprocess
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from lab.bench.fleet import SHOP
from lab.cluster import Lab, LabError
from lab.stage import Stage, empty_stage

MB = 1e6


def report(what: str, figure: str, target: str = "", met: bool = True) -> None:
    print(f"{what}: {figure}" + (f"  [{'met' if met else 'MISSED'}: {target}]" if target else ""), flush=True)


@contextmanager
def bench_stage(lab: Lab, rate_limits: bool = False) -> Iterator[Stage]:
    with TemporaryDirectory() as folder, empty_stage(lab, Path(folder), SHOP, rate_limits) as stage:
        stage.configure(
            channels=[{"match": "*", "default_namespace": SHOP}], verification={"settle": "1s", "timeout": "2s"}
        )
        yield stage


def start(stage: Stage, fast: int = 4, model: int = 0) -> None:
    stage.start_workers(fast, model)
    stage.start_edge()
    stage.wait_until_up()


def answer_time(stage: Stage, text: str, expected: str) -> float:
    """From the event leaving the stand-in until the last of the reply, any attached file included, has reached it."""
    started = time.monotonic()
    reply = stage.slack.wait_for_reply(stage.ask(text), timeout=120)
    unsent = stage.store.key("outbox-ready", "slack")
    stage.slack.wait_for(lambda: not stage.store.redis.exists(unsent), 60, "the outbox to empty")
    if expected not in reply.plain:
        raise LabError(f"`{text}` was answered without {expected!r}: {reply.plain[:500]}")
    return stage.slack.calls[-1].at - started


def kubectl_time(lab: Lab, *commands: str) -> float:
    """Whole processes in turn, with a warm discovery cache. `logs` has no kubelet to answer it on a simulated node."""
    own = [str(lab.kubectl_path), f"--kubeconfig={lab.kubeconfig}", f"--cache-dir={lab.state_dir / 'kubectl-cache'}"]
    started = time.monotonic()
    for command in commands:
        quiet = subprocess.DEVNULL
        subprocess.run([*own, *command.split()], stdout=quiet, stderr=quiet, check=not command.startswith("logs"))
    return time.monotonic() - started


def side_by_side(what: str, ours: Callable[[], float], theirs: Callable[[], float], runs: int, most: float) -> float:
    """Takes turns, so that both meet the same machine. The first round only warms up."""
    rounds = [(ours(), theirs()) for _ in range(runs + 1)][1:]
    mine, other = (statistics.median(times) for times in zip(*rounds, strict=True))
    figure = f"{mine * 1000:.0f} ms against {other * 1000:.0f} ms, {mine / other:.2f}x (n={runs})"
    report(what, figure, f"{most}x" if most else "", mine / other <= most)
    return float(mine)


def percentile(values: Iterable[float], share: float) -> float:
    ordered = sorted(values)
    return ordered[min(int(len(ordered) * share), len(ordered) - 1)]


def memory(root: subprocess.Popen[bytes]) -> float:
    """Megabytes of a process and its descendants, as proportional set size: a shared page counts once."""
    total, parent = 0, psutil.Process(root.pid)
    for process in (parent, *parent.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            total += process.memory_full_info().pss
    return total / MB


def peak_memory(stage: Stage, pool: subprocess.Popen[bytes], text: str) -> float:
    """The largest resident size, shared pages included, of any of the pool's processes while it answers."""
    asked, peak = stage.ask(text), 0

    def sample() -> object:
        nonlocal peak
        for process in psutil.Process(pool.pid).children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, process.memory_info().rss)
        return stage.slack.replies(asked)

    stage.slack.wait_for(sample, 120, "the answer")
    return peak / MB

"""The `bot` fixture: Kubehand in the test's own process, spoken to through the terminal.

It is quick, and can reach inside. `lab.stage` is for what needs Slack and real `serve` and `worker` processes.
"""

import secrets
import signal
import subprocess
from contextlib import contextmanager

from agents.router import context_for
from agents.thread import Thread
from agents.turn import perform
from approvals.ledger import open_plan
from bot.cli.terminal import Terminal
from core.queues import has_workers
from core.reply import Button
from core.request import Decision, Request
from core.runtime import open_runtime
from core.settings import Settings
from lab import running
from lab.cluster.processes import python_environment

SECRET_KEY = "a key that is only for tests"


class Bot:
    """With no config it acts as the lab's administrator, and may approve its own plans."""

    def __init__(self, lab, folder):
        self.lab, self.folder = lab, folder
        self.settings = {
            "redis_url": lab.redis_url,
            "redis_prefix": f"t{secrets.token_hex(5)}",
            "secret_key": SECRET_KEY,
        }
        self.runtime = open_runtime(Settings(**self.settings))

    def set(self, **settings):
        self.settings |= settings
        self.runtime = open_runtime(Settings(**self.settings))

    def configure(self, **config):
        """Writes the config file. The cluster `lab` uses an account that may do nothing but impersonate."""
        path = self.folder / "kubehand.yaml"
        running.write_config(path, self.lab, {"verification": {"settle": "1s"}} | config)
        self.set(config=path)

    def terminal(self, user="dev", thread="main", **where):
        return Terminal(self.runtime, user, thread, **where)

    def ask(self, text, files=(), **who):
        """An `Answer`: `.reply`, `.plans` and `.as_json()`."""
        return self.terminal(**who).send(
            Button(label="it", action=text) if isinstance(text, tuple) else text, tuple(files)
        )

    def approve(self, plan, verb="confirm", reason="", **who):
        """Takes an id, or the `Answer` that proposed it."""
        if not isinstance(plan, str):
            assert plan.plans, plan.reply.as_text()
            plan = plan.plans[0].id
        if verb == "confirm":
            return self.terminal(**who).approve(plan, confirm=True)
        return self.terminal(**who).send(Decision(verb=verb, plan=plan, reason=reason))

    def reject(self, plan, reason="", **who):
        return self.approve(plan, "reject", reason, **who)

    def context(self, text="", **who):
        terminal = self.terminal(**who)
        fields = {name: getattr(terminal, name) for name in ("sender", "conversation", "cluster", "namespace")}
        return context_for(self.runtime, Request(id=secrets.token_hex(12), text=text, **fields), Thread())

    def call(self, *calls, **who):
        """Runs tool calls with no parser in the way. Gives a `Turn`, whose plan is stored and can be approved."""
        turn = perform(self.context(**who), calls)
        if turn.plan:
            self.runtime.store.commit(*open_plan(self.runtime, turn.plan))
        return turn

    def propose(self, *operations, **who):
        """Stores a plan of these operations, and gives its id."""
        plan = self.context(**who).draft(operations)
        self.runtime.store.commit(*open_plan(self.runtime, plan))
        return plan.id

    def plan(self, id):
        return self.terminal().plan(id)

    def watch(self, id, until=lambda record: record.check and record.check.final, timeout=90):
        """Runs the plan's checks as they fall due, until `until` holds."""

        def step():
            self.terminal().run_if_due(f"plan:{id}")
            return until(record := self.plan(id)) and record

        return self.lab.wait_for(step, timeout, what=f"plan {id}")

    @property
    def environment(self):
        settings = {f"KUBEHAND_{name.upper()}": str(value) for name, value in self.settings.items()}
        return python_environment() | settings | {"KUBECONFIG": str(self.lab.kubeconfig)}

    def run(self, *arguments, stdin=None, **environment):
        """The real command, in a process of its own. A variable set to `None` is unset."""
        variables = {name: value for name, value in (self.environment | environment).items() if value is not None}
        command = [*running.KUBEHAND, *arguments]
        return subprocess.run(command, env=variables, input=stdin, capture_output=True, text=True, timeout=120)

    @contextmanager
    def workers(self, fast=2, model=1):
        """A real `kubehand worker`. It writes `worker.log` and `audit.jsonl` in the test's folder."""
        with (self.folder / "worker.log").open("ab") as log, (self.folder / "audit.jsonl").open("ab") as audit:
            process = running.start(["worker", f"--fast={fast}", f"--model={model}"], self.environment, audit, log)
        try:
            self.lab.wait_for(
                lambda: process.poll() is not None or has_workers(self.runtime.store, "fast"), what="workers"
            )
            assert process.poll() is None, (self.folder / "worker.log").read_text()
            yield process
        finally:
            running.stop(process)
            assert process.returncode != -signal.SIGKILL, "The workers did not stop when told to."

    def stored(self):
        """Everything under the installation's prefix, as one text."""
        redis = self.runtime.store.redis
        readers = {b"string": redis.get, b"hash": redis.hgetall, b"stream": redis.xrange, b"set": redis.smembers}
        readers |= {b"list": lambda key: redis.lrange(key, 0, -1), b"zset": lambda key: redis.zrange(key, 0, -1)}
        keys = redis.scan_iter(f"{self.runtime.store.prefix}:*", 5000)
        return repr([readers.get(redis.type(key), str)(key) for key in keys])

    def forget(self):
        redis = self.runtime.store.redis
        if keys := list(redis.scan_iter(f"{self.runtime.store.prefix}:*", 5000)):
            redis.unlink(*keys)


@contextmanager
def open_bot(lab, folder, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", str(lab.kubeconfig))
    bot = Bot(lab, folder)
    try:
        yield bot
    finally:
        bot.forget()

"""Kubehand as its users run it: real processes, a Redis of its own, and stand-ins for Slack, Teams and a model."""

import json
import os
import re
import subprocess
from contextlib import ExitStack, contextmanager

import urllib3
from redis import Redis, RedisError

from lab import running
from lab.cluster.processes import dying_with_parent, free_ports, python_environment
from lab.models import ModelServer
from lab.slack import SlackStandIn
from lab.teams import TeamsStandIn

SECRET_KEY = "the key of the frozen release, which guards nothing"
ALERT_TOKEN = "a token that is only for tests"
PATIENCE = 90


class Installation:
    def __init__(self, lab, folder, namespace, stack):
        self.lab, self.folder, self.namespace, self._stack = lab, folder, namespace, stack
        self.slack, self.teams, self.model = map(stack.enter_context, (SlackStandIn(), TeamsStandIn(), ModelServer()))
        redis_port, self._alert_port, self._health_port = free_ports(3)
        self.redis = self._start_redis(redis_port)
        self.processes = []
        settings = {
            "config": folder / "kubehand.yaml",
            "redis_url": f"redis://127.0.0.1:{redis_port}/0",
            "secret_key": SECRET_KEY,
            "pace_replies": "false",
            "slack_bot_token": self.slack.bot_token,
            "slack_app_token": self.slack.app_token,
            "slack_api_url": self.slack.api_url,
            "alertmanager_token": ALERT_TOKEN,
            "alertmanager_port": self._alert_port,
            **{f"teams_{name}": value for name, value in self.teams.settings.items()},
            **self.model.settings(),
        }
        outside = {name: value for name, value in python_environment().items() if not name.startswith("KUBEHAND_")}
        self._environment = outside | {"KUBECONFIG": str(lab.bot_kubeconfig)} | _variables(settings)

    def _start_redis(self, port):
        """The lab's own program. A prefix in the lab's Redis would not do: a typed secret is sealed to its key."""
        with Redis.from_url(self.lab.redis_url) as shared:
            program = shared.info("server")["executable"]
        command = [program, "--bind", "127.0.0.1", "--port", str(port), "--save", "", "--dir", self.folder]
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, preexec_fn=dying_with_parent())
        self._stack.callback(running.stop, process)
        redis = self._stack.enter_context(Redis.from_url(f"redis://127.0.0.1:{port}/0"))

        def answers():
            try:
                return redis.ping()
            except RedisError:
                return False

        self.lab.wait_for(answers, PATIENCE, "Redis")
        return redis

    def start(self):
        """Starts `worker` and then `serve`, and returns once both work."""
        with (self.folder / "log").open("ab") as log, (self.folder / "printed").open("ab") as printed:
            for arguments in (["worker", "--fast=2", "--model=1"], ["serve", f"--health-port={self._health_port}"]):
                self.processes.append(running.start(arguments, self._environment, printed, log))
        self._stack.callback(running.stop, *self.processes)

        def is_up():
            assert all(process.poll() is None for process in self.processes), self.log()
            try:
                return self.metric('queue_served{queue="fast"}') and self._get("/readyz").status == 200
            except urllib3.exceptions.HTTPError:
                return False

        self.lab.wait_for(is_up, PATIENCE, "Kubehand to start")
        self.teams.endpoint = re.search(r"Serving Teams: ([^\s\"]+)", self.log())[1]

    def log(self):
        return (self.folder / "log").read_text()

    def printed(self):
        """The audit entries that the worker has written to standard output."""
        return [json.loads(line) for line in (self.folder / "printed").read_text().split("\n")[:-1]]

    def run(self, *arguments, check=True, **settings):
        """Returns what a command printed."""
        done = subprocess.run(
            [*running.KUBEHAND, *map(os.fspath, arguments)],
            env=self._environment | _variables(settings),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=PATIENCE,
        )
        assert not (check and done.returncode), done.stdout + done.stderr
        return done.stdout

    def metric(self, name):
        found = re.search(rf"(?m)^kubehand_{re.escape(name)} (\S+)$", self._get("/metrics").data.decode())
        return float(found[1]) if found else None

    def _get(self, path):
        return urllib3.request("GET", f"http://127.0.0.1:{self._health_port}{path}", retries=False, timeout=PATIENCE)

    def alert(self, name, deployment, status="firing"):
        """Sends what Alertmanager would."""
        labels = {"alertname": name, "namespace": self.namespace, "deployment": deployment}
        alert = {"status": status, "labels": labels, "startsAt": "0001-01-01T00:00:00Z"}
        answer = urllib3.request(
            "POST",
            f"http://127.0.0.1:{self._alert_port}/alerts/shop",
            json={"version": "4", "groupKey": name, "status": status, "alerts": [alert]},
            headers={"Authorization": f"Bearer {ALERT_TOKEN}"},
        )
        assert answer.status == 200, answer.data

    def kubectl(self, *arguments, **options):
        return self.lab.kubectl("-n", self.namespace, *arguments, **options)

    def create(self, objects):
        """Returns their uids, in order."""
        listed = json.dumps({"apiVersion": "v1", "kind": "List", "items": objects})
        return self.kubectl("create", "-f", "-", "-o", "jsonpath={.metadata.uid} ", stdin=listed).split()

    def strand(self, deployment):
        """Makes a Deployment ask for a node that does not exist."""
        patch = {"spec": {"template": {"spec": {"nodeSelector": {"disk": "none"}}}}}
        self.kubectl("patch", "deployment", deployment, "-p", json.dumps(patch))
        self.wait_until_stranded(deployment)

    def wait_until_stranded(self, app):
        reasons = ("get", "pods", "-l", f"app={app}", "-o", "jsonpath={..conditions[*].reason}")
        self.lab.wait_for(lambda: self.kubectl(*reasons) == "Unschedulable", PATIENCE, f"{app} to be unschedulable")


def _variables(settings):
    return {f"KUBEHAND_{name.upper()}": str(value) for name, value in settings.items()}


@contextmanager
def open_installation(lab, folder, namespace):
    """No process of Kubehand's runs yet. The group named like the namespace administers the cluster."""
    with ExitStack() as stack:
        for name in (namespace, f"{namespace}-cold"):
            lab.create_namespace(name)
            stack.callback(lab.kubectl, "delete", "namespace", name, "--wait=false")
        lab.kubectl("create", "clusterrolebinding", namespace, "--clusterrole=cluster-admin", f"--group={namespace}")
        stack.callback(lab.kubectl, "delete", "clusterrolebinding", namespace)
        yield Installation(lab, folder, namespace, stack)

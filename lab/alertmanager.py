"""A real Alertmanager on loopback that notifies Kubehand's webhook, for trying and testing alert threads."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import urllib3
import yaml

from lab.cluster import LabError
from lab.cluster.processes import Programs, free_ports
from lab.cluster.programs import Progress, alertmanager_path, silent


@dataclass(frozen=True)
class Alertmanager:
    url: str

    def send(self, *alerts: Mapping[str, str], description: str = "", resolved: bool = False) -> None:
        """Does what Prometheus does. Each alert is its labels."""
        ends = datetime.fromtimestamp(time.time() + (0 if resolved else 3600), UTC).isoformat()
        body = [{"labels": labels, "annotations": {"description": description}, "endsAt": ends} for labels in alerts]
        body = [each | {"startsAt": datetime.fromtimestamp(time.time() - 1, UTC).isoformat()} for each in body]
        answer = urllib3.request("POST", f"{self.url}/api/v2/alerts", json=body, timeout=10)
        if answer.status != 200:
            raise LabError(f"Alertmanager refused the alerts: {answer.data.decode()}")


@contextmanager
def start_alertmanager(folder: Path, webhook: str, token: str, progress: Progress = silent) -> Iterator[Alertmanager]:
    """It groups by name and namespace, and repeats itself every second where a real one would take hours."""
    program, [port] = alertmanager_path(progress), free_ports(1)
    pace = {"group_wait": "0s", "group_interval": "300ms", "repeat_interval": "1s"}
    receiver = {"url": webhook, "send_resolved": True, "http_config": {"authorization": {"credentials": token}}}
    config = {
        "route": {"receiver": "kubehand", "group_by": ["alertname", "namespace"], **pace},
        "receivers": [{"name": "kubehand", "webhook_configs": [receiver]}],
    }
    (folder / "alertmanager.yaml").write_text(yaml.safe_dump(config))
    programs, url = Programs(folder), f"http://127.0.0.1:{port}"
    try:
        files = [f"--config.file={folder / 'alertmanager.yaml'}", f"--storage.path={folder / 'alerts'}"]
        addresses = [f"--web.listen-address=127.0.0.1:{port}", "--cluster.listen-address="]
        programs.start(["env", "-C", program.parents[2], program, *files, *addresses])
        programs.wait_until(lambda: _is_ready(url), "Alertmanager to start")
        yield Alertmanager(url)
    finally:
        programs.stop()


def _is_ready(url: str) -> bool:
    try:
        return urllib3.request("GET", f"{url}/-/ready", retries=False, timeout=2).status == 200
    except urllib3.exceptions.HTTPError:
        return False

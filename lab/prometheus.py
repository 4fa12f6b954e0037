"""A real Prometheus on loopback that scrapes the lab's kubelet, for trying and testing the metrics tools."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import urllib3
import yaml

from core.values import Json
from lab.cluster import NODE_NAME, Lab
from lab.cluster.processes import Programs, free_ports
from lab.cluster.programs import Progress, prometheus_path, silent


@contextmanager
def start_prometheus(lab: Lab, folder: Path, rules: Sequence[Json] = (), progress: Progress = silent) -> Iterator[str]:
    """Yields its URL once the kubelet has been scraped. `rules` are alerting or recording rules."""
    program, [port] = prometheus_path(progress), free_ports(1)
    url = f"http://127.0.0.1:{port}"
    (folder / "rules.yaml").write_text(yaml.safe_dump({"groups": [{"name": "lab", "rules": list(rules)}]}))
    (folder / "prometheus.yaml").write_text(yaml.safe_dump(_config(lab)))
    programs = Programs(folder)
    try:
        files = [f"--config.file={folder / 'prometheus.yaml'}", f"--storage.tsdb.path={folder / 'data'}"]
        programs.start([program, *files, f"--web.listen-address=127.0.0.1:{port}"])
        programs.wait_until(lambda: _has_scraped(url), "Prometheus to scrape the kubelet")
        yield url
    finally:
        programs.stop()


def _config(lab: Lab) -> Json:
    kubelet = {
        "job_name": "cadvisor",
        "scheme": "https",
        "metrics_path": f"/api/v1/nodes/{NODE_NAME}/proxy/metrics/cadvisor",
        "tls_config": {"ca_file": str(lab.ca_file)},
        "authorization": {"credentials_file": str(lab.token_file)},
        "static_configs": [{"targets": [lab.server.removeprefix("https://")], "labels": {"node": NODE_NAME}}],
    }
    every = {"scrape_interval": "3s", "evaluation_interval": "1s"}
    return {"global": every, "rule_files": ["rules.yaml"], "scrape_configs": [kubelet]}


def _has_scraped(url: str) -> bool:
    try:
        answer = urllib3.request("GET", f"{url}/api/v1/query", fields={"query": "up == 1"}, retries=False, timeout=2)
    except urllib3.exceptions.HTTPError:
        return False
    return answer.status == 200 and bool(answer.json()["data"]["result"])

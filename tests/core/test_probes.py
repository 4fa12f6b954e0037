import socket

import pytest
import urllib3
from prometheus_client.parser import text_string_to_metric_families

from core import probes as probes_module
from core.errors import KubehandError
from core.probes import probes
from core.runtime import Runtime
from lab.cluster.processes import free_ports


def get(port, path):
    return urllib3.request("GET", f"http://127.0.0.1:{port}{path}", retries=False)


def test_a_process_is_ready_only_between_starting_and_draining(bot):
    (port,) = free_ports(1)
    with probes(bot.runtime, port) as heartbeat:
        seen = [get(port, "/readyz").status]
        for ready in (True, False):
            heartbeat.beat(ready)
            seen.append(get(port, "/readyz").status)
        assert (seen, get(port, "/healthz").status) == ([503, 200, 503], 200)


def test_a_stuck_loop_is_not_alive(bot, monkeypatch):
    monkeypatch.setattr(probes_module, "STUCK_AFTER", 0)
    (port,) = free_ports(1)
    with probes(bot.runtime, port):
        assert get(port, "/healthz").status == 503


def test_without_redis_a_process_is_alive_but_not_ready(bot):
    port, nothing = free_ports(2)
    settings = bot.runtime.settings.model_copy(update={"redis_url": f"redis://127.0.0.1:{nothing}/0"})
    with probes(Runtime(settings, bot.runtime.store), port) as heartbeat:
        heartbeat.beat()
        assert [get(port, path).status for path in ("/healthz", "/readyz")] == [200, 503]
        assert b"kubehand_redis_up 0.0" in get(port, "/metrics").data


def test_a_taken_port_names_the_setting(bot):
    with (
        socket.create_server(("127.0.0.1", 0)) as taken,
        pytest.raises(KubehandError, match="KUBEHAND_HEALTH_PORT"),
        probes(bot.runtime, taken.getsockname()[1]),
    ):
        pass


def test_metrics_count_answers_and_plans(bot, lab, namespace):
    lab.kubectl("create", "deployment", "web", "--image=lab.local/app:1", "--replicas=0", "-n", namespace)
    bot.approve(bot.ask(f"kubectl label deployment web a=b -n {namespace}"))
    (port,) = free_ports(1)
    with probes(bot.runtime, port):
        families = text_string_to_metric_families(get(port, "/metrics").data.decode())
    found = {(each.name, *each.labels.values()): each.value for family in families for each in family.samples}
    assert found["kubehand_plans_total", "done"] == 1
    assert found["kubehand_answers_total", "proposed"] == 1
    assert found["kubehand_answer_seconds_count", "command"] == 2
    assert found["kubehand_queue_depth", "fast"] == 0

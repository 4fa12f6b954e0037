"""Huge logs come from a stub on loopback, since a kubelet rotates its files at 10 MB."""

import json
import threading
import tracemalloc
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import pytest

from tests.asking import ask
from tests.inside import ModelCalls

LINE = 1000  # bytes
PODS = {"resource": "pods", "responseKind": {"kind": "Pod"}, "scope": "Namespaced", "verbs": ["get", "list"]}
CORE = {"metadata": {}, "versions": [{"version": "v1", "resources": [PODS]}]}


def pod(name):
    metadata = {"name": name, "namespace": "shop", "creationTimestamp": "2026-01-01T00:00:00Z"}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": {"containers": [{"name": "app"}]}}


class Kubelet(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        name = url.path.rpartition("/")[2]
        self.send_response(200)
        self.end_headers()
        if name == "log":
            with suppress(ConnectionError):
                self.log(dict(parse_qsl(url.query)))
            return
        answers = {
            "api": {"kind": "APIGroupDiscoveryList", "items": [CORE]},
            "apis": {"kind": "APIGroupDiscoveryList", "items": []},
            "pods": {"items": [pod(f"web-{n}") for n in range(4)]},
        }
        self.wfile.write(json.dumps(answers.get(name) or pod(name)).encode())

    def log(self, query):
        self.server.together.wait(20)
        first, last = 0, self.server.lines
        if self.server.obedient:
            first = max(0, last - int(query["tailLines"]))
            last = min(last, first + int(query["limitBytes"]) // LINE + 1)
        for start in range(first, last, 50):
            lines = (
                f"2026-01-01T00:00:00Z line {n} ".ljust(LINE - 1, "-") for n in range(start, min(start + 50, last))
            )
            self.wfile.write("".join(f"{line}\n" for line in lines).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def stub(bot, tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Kubelet) as server:
        server.obedient, server.lines, server.together = True, 1, threading.Barrier(1)
        kubeconfig = {
            "clusters": [{"name": "stub", "cluster": {"server": f"http://127.0.0.1:{server.server_port}"}}],
            "contexts": [{"name": "stub", "context": {"cluster": "stub", "user": "stub"}}],
            "users": [{"name": "stub", "user": {}}],
            "current-context": "stub",
        }
        (tmp_path / "stub").write_text(json.dumps(kubeconfig))
        monkeypatch.setenv("KUBECONFIG", str(tmp_path / "stub"))
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("obedient", [True, False], ids=["limits honoured", "limits ignored"])
def test_a_gigabyte_of_logs_costs_no_more_memory_than_ten_megabytes(bot, stub, obedient):
    ask(bot, "kubectl logs web -n shop")  # imports and discovery
    stub.obedient, peaks = obedient, {}
    for size in (10**7, 10**9):
        stub.lines = size // LINE
        tracemalloc.start()
        reply = ModelCalls(bot).raw_logs_within(1_000_000, "shop", "web")
        peaks[size] = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    print("peak bytes by size of log:", peaks)
    assert peaks[10**9] < peaks[10**7] * 1.2 < 8_000_000
    assert ("line 999999 " in reply.text) == obedient
    assert ("The newest lines are missing" in reply.text) != obedient


def test_replicas_are_read_at_the_same_time(bot, stub):
    stub.together = threading.Barrier(4)  # no log is served until all four have been asked for
    assert ask(bot, "kubectl logs -l app=web -n shop").text.count("line 0") == 4

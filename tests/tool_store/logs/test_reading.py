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
NAMESPACES = {"resource": "namespaces", "responseKind": {"kind": "Namespace"}, "scope": "Cluster", "verbs": ["get"]}
CORE = {"metadata": {}, "versions": [{"version": "v1", "resources": [PODS, NAMESPACES]}]}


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
        if self.server.written:
            self.wfile.write("".join(f"2026-01-01T00:00:00Z {line}\n" for line in self.server.written).encode())
            return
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
        server.written = []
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


def long_line(size, **last):
    return json.dumps({"request": "r-1", "body": "lorem ipsum " * (size // 12), **last})


@pytest.mark.parametrize("size", [5_000, 300_000])
@pytest.mark.parametrize(
    "question",
    [
        'search the logs of pod web for "ledger" in shop',
        "errors in pod web in shop",
        "kubectl logs web -n shop | grep ledger",
        "kubectl logs web -n shop | grep -v fine | grep -i LEDGER | tail -1",
    ],
)
def test_a_search_finds_the_end_of_a_long_line_and_shows_that_part(bot, stub, question, size):
    stub.written = ["fine", long_line(size, error="ledger is corrupt"), "fine"]
    text = ask(bot, question).text
    assert "ledger is corrupt" in text
    assert '"request": "r-1"' in text
    assert len(text) < 1000


def test_counts_are_of_whole_lines(bot, stub):
    stub.written = [long_line(70_000, error="ledger is corrupt"), long_line(70_000)] * 2
    assert ask(bot, "kubectl logs web -n shop | grep -c ledger").body.strip() == "2"
    assert len(ask(bot, "kubectl logs web -n shop | head -1").text) < 4200


def test_long_lines_are_folded_by_the_error_at_their_end(bot, stub):
    stub.written = [long_line(5000 + 12 * n, error=f"ledger {n} is corrupt") for n in range(20)]
    stub.written += [long_line(5000, msg="disk is full", level="error"), long_line(5000, level="info")]
    text = ask(bot, "errors in the logs with label app=web in shop").text
    assert "Errors: 84, in 2 patterns" in text
    assert "ledger <*> is corrupt" in text
    assert "disk is full" in text


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("\x1b[1;31mERROR\x1b[0m no \x1b[38:5:9mdisk\x1b(B\x1b[m", "ERROR no disk"),
        ("\x1b]0;title\x07see \x1b]8;;http://a\x1b\\this\x1b]8;;\x1b\\", "see this"),
        ("\x1b[?25l10%\r\x1b[2K99%\x07\r", "10% 99%"),
        ("\x1b[36mpassword\x1b[0m=\x1b[1mplum-Orchard7\x1b[0m", "password=hidden:"),
    ],
)
def test_terminal_codes_are_removed_before_masking(bot, stub, written, shown):
    stub.written = [written]
    body = ask(bot, "kubectl logs web -n shop").body
    assert body.startswith(shown)
    assert "\x1b" not in body
    assert "plum" not in body

"""A proxy on loopback in front of the lab's API server, which counts requests and can spoil their answers."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import urllib3
import yaml


class FaultyApi:
    """`fault(method, path)` gives `None`, "drop" (forward it, then hang up), "hang", or a status to answer with."""

    def __init__(self, lab, kubeconfig):
        self.kubeconfig, self.requests, self.fault = kubeconfig, [], lambda method, path: None
        self.over = threading.Event()
        self._lab, self._pool = lab, urllib3.PoolManager(ca_certs=str(lab.ca_file), retries=False)

    def handle(self, handler):
        body = handler.rfile.read(int(handler.headers.get("Content-Length", 0)))
        self.requests.append((handler.command, handler.path))
        fault = self.fault(handler.command, handler.path)
        if fault == "hang":
            self.over.wait()
        elif isinstance(fault, int):
            self._answer(handler, fault, b'{"kind": "Status", "message": "injected"}', {"Retry-After": "0"})
        else:
            headers = {
                name: handler.headers[name]
                for name in ("Accept", "Content-Type", "User-Agent")
                if name in handler.headers
            }
            headers["Authorization"] = f"Bearer {self._lab.token_file.read_text().strip()}"
            answer = self._pool.request(handler.command, self._lab.server + handler.path, body=body, headers=headers)
            if fault != "drop":
                self._answer(handler, answer.status, answer.data, {})

    @staticmethod
    def _answer(handler, status, body, headers):
        handler.send_response(status)
        for name, value in {"Content-Length": str(len(body)), **headers}.items():
            handler.send_header(name, value)
        handler.end_headers()
        handler.wfile.write(body)


def write_kubeconfig(path, server, ca_file=None, token="unused"):
    cluster = {"server": server} | ({"certificate-authority": str(ca_file)} if ca_file else {})
    content = {
        "current-context": "lab",
        "clusters": [{"name": "lab", "cluster": cluster}],
        "users": [{"name": "lab", "user": {"token": token}}],
        "contexts": [{"name": "lab", "context": {"cluster": "lab", "user": "lab"}}],
    }
    path.write_text(yaml.safe_dump(content))
    return path


@contextmanager
def faulty_api(lab, folder):
    api = FaultyApi(lab, folder / "faulty.kubeconfig")
    methods = {f"do_{name}": lambda handler: api.handle(handler) for name in ("GET", "POST", "PATCH", "DELETE")}
    handler = type("Handler", (BaseHTTPRequestHandler,), {**methods, "log_message": lambda *_: None})
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        write_kubeconfig(api.kubeconfig, f"http://127.0.0.1:{server.server_port}")
        try:
            yield api
        finally:
            api.over.set()
            server.shutdown()

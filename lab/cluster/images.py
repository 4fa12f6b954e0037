"""The real node's images, and the registry on its loopback that serves them.

Each is the same busybox layer. They are pulled, not preloaded, so that `imagePullPolicy: Always` works and a wrong
tag fails with the "not found" that it would get anywhere else.
"""

import gzip
import hashlib
import io
import json
import subprocess
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

APP_IMAGES = ("lab.local/app:1", "lab.local/app:2", "lab.local/app:3")
CHECKOUT_IMAGES = ("lab.local/checkout:2.7.3", "lab.local/checkout:2.8.0")
BUSYBOX_IMAGES = ("busybox", "busybox:latest", "busybox:1.36")
PAUSE_IMAGE = "lab.local/pause:1"
REGISTRIES = ("lab.local", "docker.io")

_IDLE = ["sh", "-c", "trap 'exit 0' TERM; sleep 2147483647 & wait"]
_PAUSE = ["sleep", "2147483647"]
_OCI = "application/vnd.oci.image"
_MANIFEST = f"{_OCI}.manifest.v1+json"


def serve_registry(busybox: Path) -> str:
    """Serve the images from a thread, and return the registry's URL."""
    content = _build(busybox)

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self) -> None:
            self._answer()

        def do_GET(self) -> None:
            self.wfile.write(self._answer())

        def log_message(self, format: str, *args: object) -> None:
            """containerd logs the pulls."""

        def _answer(self) -> bytes:
            url = urlsplit(self.path)
            repository, _, reference = url.path.removeprefix("/v2/").rpartition("/")
            [registry] = parse_qs(url.query).get("ns", [""])
            tagged = f"{registry}/{repository.removesuffix('/manifests')}:{reference}"
            body = content.get(reference) or content.get(tagged, b"")
            self.send_response(200 if body else 404)
            self.send_header("Content-Type", _MANIFEST if "/manifests/" in url.path else "application/octet-stream")
            self.send_header("Content-Length", str(len(body)))
            self.send_header("Docker-Content-Digest", _digest(body))
            self.end_headers()
            return body

    class Server(ThreadingHTTPServer):
        request_queue_size = 256

    server = Server(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}"


def _build(busybox: Path) -> dict[str, bytes]:
    """Every blob by its digest, and every manifest by its image's full name too."""
    content: dict[str, bytes] = {}

    def store(media_type: str, blob: bytes) -> dict[str, object]:
        content[_digest(blob)] = blob
        return {"mediaType": media_type, "digest": _digest(blob), "size": len(blob)}

    files = _layer(busybox)
    layer = store(f"{_OCI}.layer.v1.tar+gzip", gzip.compress(files, compresslevel=1, mtime=0))
    official = [f"docker.io/library/{name}" for name in BUSYBOX_IMAGES if ":" in name]
    for name in (*APP_IMAGES, *CHECKOUT_IMAGES, *official, PAUSE_IMAGE):
        config = {
            "architecture": "amd64",
            "os": "linux",
            # The label gives each image an id of its own. Otherwise a pod's status may name any of them.
            "config": {"Env": ["PATH=/bin"], "Cmd": _PAUSE if name == PAUSE_IMAGE else _IDLE, "Labels": {"name": name}},
            "rootfs": {"type": "layers", "diff_ids": [_digest(files)]},
        }
        stored = store(f"{_OCI}.config.v1+json", json.dumps(config).encode())
        manifest = {"schemaVersion": 2, "mediaType": _MANIFEST, "config": stored, "layers": [layer]}
        content[name] = json.dumps(manifest).encode()
        store(_MANIFEST, content[name])
    return content


def _layer(busybox: Path) -> bytes:
    applets = subprocess.run([busybox, "--list"], capture_output=True, text=True, check=True).stdout.split()
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:

        def add(name: str, kind: bytes, mode: int = 0o755, data: bytes = b"", link: str = "") -> None:
            entry = tarfile.TarInfo(name)
            entry.type, entry.mode, entry.size, entry.linkname = kind, mode, len(data), link
            archive.addfile(entry, io.BytesIO(data))

        for folder in ("bin", "etc", "root", "usr", "var"):
            add(folder, tarfile.DIRTYPE)
        add("tmp", tarfile.DIRTYPE, 0o1777)
        add("usr/bin", tarfile.SYMTYPE, link="../bin")
        add("etc/passwd", tarfile.REGTYPE, 0o644, b"root:x:0:0::/root:/bin/sh\nnobody:x:65534:65534::/:/bin/false\n")
        add("etc/group", tarfile.REGTYPE, 0o644, b"root:x:0:\nnobody:x:65534:\n")
        add("bin/busybox", tarfile.REGTYPE, data=busybox.read_bytes())
        for applet in sorted(set(applets) - {"busybox"}):
            add(f"bin/{applet}", tarfile.SYMTYPE, link="busybox")
    return buffer.getvalue()


def _digest(blob: bytes) -> str:
    return f"sha256:{hashlib.sha256(blob).hexdigest()}"

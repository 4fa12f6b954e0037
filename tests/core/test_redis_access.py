"""A Redis off loopback must ask for authentication. Each one here is in a network namespace with no way in or out."""

import subprocess
from contextlib import ExitStack

import pytest

from lab import running
from lab.cluster import redis_server_path
from lab.cluster.processes import dying_with_parent, python_environment
from lab.cluster.waiting import wait_for

pytestmark = pytest.mark.lab

ADDRESS = "192.0.2.1"  # reserved for documentation, and given only to the namespace's own `lo`
PASSWORD = "swordfish"
TLS = "--port 0 --tls-port 6379 --tls-cert-file cert --tls-key-file key --tls-ca-cert-file cert"
CERTIFICATE = f"rediss://{ADDRESS}?ssl_ca_certs=cert&ssl_certfile=cert&ssl_keyfile=key"
APP = f"--user app on >{PASSWORD} ~* +@all"


@pytest.fixture
def audit_with(tmp_path):
    """Starts a Redis with these options, and returns how `kubehand audit` fares with the URL."""

    def run(options, url):
        if "tls" in options:
            request = "req -x509 -newkey ed25519 -nodes -keyout key -out cert -subj /CN=redis -addext"
            command = ["openssl", *request.split(), f"subjectAltName=IP:{ADDRESS}"]
            subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
        script = f'ip link set lo up && ip address add {ADDRESS}/32 dev lo && exec "$@"'
        server = [redis_server_path(), "--protected-mode", "no", "--logfile", "log", *options.split()]
        process = subprocess.Popen(
            ["unshare", "--map-root-user", "--net", "sh", "-c", script, "sh", *server],
            cwd=tmp_path,
            preexec_fn=dying_with_parent(),
        )
        cleanup.callback(process.wait)
        cleanup.callback(process.kill)
        log = tmp_path / "log"
        wait_for(lambda: process.poll() is not None or (log.exists() and "Ready to accept" in log.read_text()))
        assert process.poll() is None, "Redis did not start; this test needs leave to make user and network namespaces."
        inside = ["nsenter", f"--target={process.pid}", "--user", "--net", "--preserve-credentials"]
        environment = python_environment() | {"KUBEHAND_REDIS_URL": url, "KUBEHAND_SECRET_KEY": "k" * 16}
        command = [*inside, *running.KUBEHAND, "audit"]
        return subprocess.run(command, env=environment, cwd=tmp_path, capture_output=True, text=True)

    with ExitStack() as cleanup:
        yield run


@pytest.mark.parametrize(
    ("options", "url"),
    [
        ("", f"redis://{ADDRESS}"),
        ("", f"redis://:{PASSWORD}@{ADDRESS}"),
        (APP, f"redis://app:{PASSWORD}@{ADDRESS}"),
        (f"{APP} --user default on nopass ~* +@write +@connection", f"redis://app:{PASSWORD}@{ADDRESS}"),
        (f"{TLS} --tls-auth-clients optional", CERTIFICATE),
    ],
)
def test_a_redis_that_serves_strangers_is_refused_whatever_the_url_holds(audit_with, options, url):
    result = audit_with(options, url)
    assert (result.returncode, "asks for no authentication" in result.stderr) == (1, True), result.stderr
    assert PASSWORD not in result.stderr


@pytest.mark.parametrize(
    ("options", "url"),
    [
        ("", "redis://localhost"),
        (f"--requirepass {PASSWORD}", f"redis://:{PASSWORD}@{ADDRESS}"),
        (f"{APP} --user default off", f"redis://app:{PASSWORD}@{ADDRESS}"),
        (TLS, CERTIFICATE),
    ],
)
def test_loopback_a_password_an_acl_user_or_a_client_certificate_will_do(audit_with, options, url):
    result = audit_with(options, url)
    assert result.returncode == 0, result.stderr

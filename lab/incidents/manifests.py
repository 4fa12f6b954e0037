"""Expands the shorthands that keep an incident down to what is special about it."""

import base64
from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from core.values import Json
from lab.cluster import APP_IMAGES

_BATCH = ("Job", "CronJob")


def app(
    name: str = "web",
    kind: str = "Deployment",
    run: str = "",
    serve: int = 0,
    container: Json | None = None,
    pod: Json | None = None,
    spec: Json | None = None,
    metadata: Json | None = None,
) -> Json:
    """A workload of one container, which runs a shell script, serves /group on a port, does both, or idles."""
    script = "; ".join(filter(None, [run, f"exec httpd -f -p {serve} -h /etc" if serve else ""]))
    main: Json = {"name": "app", "image": APP_IMAGES[0]}
    main |= {"command": ["sh", "-c", script]} if script else {}
    main |= {"ports": [{"name": "http", "containerPort": serve}]} if serve else {}
    others = {key: value for key, value in (pod or {}).items() if key != "containers"}
    pod_spec = {
        "terminationGracePeriodSeconds": 0,
        "automountServiceAccountToken": False,
        **({"restartPolicy": "Never"} if kind in _BATCH else {}),
        "containers": [main | (container or {}), *(pod or {}).get("containers", ())],
        **others,
    }
    labels = {"app": name}
    body: Json = {"template": {"metadata": {"labels": labels}, "spec": pod_spec}}
    if kind == "CronJob":
        body = {"schedule": "* * * * *", "jobTemplate": {"spec": {"backoffLimit": 0, **body}}}
    elif kind != "Job":
        body = pod_spec if kind == "Pod" else {"selector": {"matchLabels": labels}, **body}
    version = "v1" if kind == "Pod" else "batch/v1" if kind in _BATCH else "apps/v1"
    own = {"name": name, "labels": labels, **(metadata or {})}
    return {"apiVersion": version, "kind": kind, "metadata": own, "spec": body | (spec or {})}


def service(name: str = "web", port: int = 80, target: int | str = 8080, spec: Json | None = None) -> Json:
    usual = {"selector": {"app": name}, "ports": [{"port": port, "targetPort": target}]}
    return _object("v1", "Service", name, spec=usual | (spec or {}))


def ingress(name: str = "web", to: str = "web", port: int = 80, spec: Json | None = None) -> Json:
    path = {"path": "/", "pathType": "Prefix", "backend": {"service": {"name": to, "port": {"number": port}}}}
    rules = [{"host": "shop.example", "http": {"paths": [path]}}]
    return _object("networking.k8s.io/v1", "Ingress", name, spec={"rules": rules, **(spec or {})})


def claim(name: str = "data", size: str = "1Gi", spec: Json | None = None) -> Json:
    usual = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": size}}}
    return _object("v1", "PersistentVolumeClaim", name, spec=usual | (spec or {}))


def certificate(days: int, name: str = "tls") -> Json:
    """A TLS Secret whose 90-day certificate ends in so many days."""
    key, end = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC) + timedelta(days=days, hours=1)
    subject = x509.Name.from_rfc4514_string("CN=shop.example")
    builder = x509.CertificateBuilder(subject, subject, key.public_key(), 1, end - timedelta(days=90), end)
    pem = serialization.Encoding.PEM
    files = {
        "tls.crt": builder.sign(key, hashes.SHA256()).public_bytes(pem),
        "tls.key": key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()),
    }
    data = {file: base64.b64encode(content).decode() for file, content in files.items()}
    return _object("v1", "Secret", name, type="kubernetes.io/tls", data=data)


def definition(kind: str, group: str, scope: str = "Namespaced") -> Json:
    """A custom kind that takes any content."""
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    versions = [{"name": "v1", "served": True, "storage": True, "schema": schema}]
    spec = {"group": group, "scope": scope, "names": {"kind": kind, "plural": plural(kind)}, "versions": versions}
    found = _object("apiextensions.k8s.io/v1", "CustomResourceDefinition", f"{plural(kind)}.{group}", spec=spec)
    found["metadata"]["annotations"] = {"api-approved.kubernetes.io": "unapproved, a stand-in"}
    return found


def plural(kind: str) -> str:
    word = kind.lower()
    return word[:-1] + "ies" if word.endswith("cy") else word + ("es" if word.endswith("s") else "s")


def _object(version: str, kind: str, name: str, **fields: object) -> Json:
    return {"apiVersion": version, "kind": kind, "metadata": {"name": name}, **fields}

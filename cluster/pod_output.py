"""Redacting what a pod prints. Its own credentials are the likeliest to appear, so they are looked for by value."""

import copy
from collections.abc import Iterator
from contextlib import suppress

from urllib3 import BaseHTTPResponse

from cluster.connection import Connection
from cluster.errors import Forbidden, NotFound
from cluster.masking import Masker, secret_values
from cluster.objects import config_references, namespace_of
from core.redaction import Redactor
from core.values import Json
from core.wording import shorten

LONGEST_LINE = 4000
_CHUNK = 64 * 1024


def redactor_for(connection: Connection, pod: Json, secrets: dict[tuple[str, str], list[str] | None]) -> Redactor:
    """Knows the pod's secret literals, and those of its Secrets that this person may read. `secrets` is a cache."""
    transport, namespace = connection.transport, namespace_of(pod)
    masker = Masker(transport.redactor)
    masker.mask(copy.deepcopy(pod["spec"]))
    values = list(masker.originals.values())
    for name in {reference.name for reference in config_references(pod["spec"]) if reference.kind == "Secret"}:
        if (namespace, name) not in secrets:
            found: Json = {}
            with suppress(Forbidden, NotFound):
                found = transport.get(connection.path(connection.discovery.of("v1", "Secret"), namespace, name))
            secrets[namespace, name] = secret_values(found) if found else None
        values += secrets[namespace, name] or ()
    return transport.redactor.knowing(values)


def redacted_lines(response: BaseHTTPResponse, redactor: Redactor, most_bytes: int) -> Iterator[str]:
    """Holds one chunk at a time, however long the log or any line in it."""
    in_key = False
    for raw in _lines(response, most_bytes):
        line = raw.decode(errors="replace").rstrip("\r")
        if in_key and " " not in line.partition("Z ")[2].strip() and len(line.split()) <= 2 and "-----" not in line:
            continue  # the body of a private key, with or without a timestamp before it
        in_key = "PRIVATE KEY-----" in line and "-----END" not in line
        yield shorten(redactor.text(line), LONGEST_LINE)


def _lines(response: BaseHTTPResponse, most_bytes: int) -> Iterator[bytes]:
    """Stops by itself, since not every kubelet honours `limitBytes`."""
    partial = b""
    while response.tell() < most_bytes and (chunk := response.read(_CHUNK)):
        first, *others = chunk.split(b"\n")
        *whole, partial = (partial + first)[:_CHUNK], *others
        yield from whole
    if partial:
        yield partial

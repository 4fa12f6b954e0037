"""Reads a TLS Secret's validity dates, which are all of its content that leaves this package."""

import base64
from typing import NamedTuple

from cluster.objects import dig
from core.values import Json


class Validity(NamedTuple):
    start: float
    end: float


def validity_of(secret: Json) -> Validity | None:
    """Return the dates of the first certificate in a Secret's chain; `None` if there is none to read."""
    from cryptography import x509  # slow to import, and most requests meet no certificate

    try:
        certificate = x509.load_pem_x509_certificate(base64.b64decode(dig(secret, "data", "tls.crt", default="")))
    except (ValueError, x509.InvalidVersion):
        return None
    return Validity(certificate.not_valid_before_utc.timestamp(), certificate.not_valid_after_utc.timestamp())

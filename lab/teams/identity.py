"""Microsoft's side of authentication: real RS256 tokens for the bot to verify, and tokens for it to present."""

import secrets
import time
import uuid
from functools import cache
from typing import Any

import jwt
from cryptography.hazmat.primitives.asymmetric import rsa
from jwt.algorithms import RSAAlgorithm

from core.values import Json

ISSUER = "https://api.botframework.com"


@cache
def private_key(name: str) -> rsa.RSAPrivateKey:
    """The same for every stand-in in a process, since making one takes a while."""
    return rsa.generate_private_key(public_exponent=65537, key_size=2048)


class Identity:
    def __init__(self) -> None:
        self.app_id, self.tenant_id = str(uuid.uuid4()), str(uuid.uuid4())
        self.app_password = secrets.token_urlsafe(16)
        self.published = {"first": ["msteams"]}  # the endorsements of each key; the last one signs
        self.issued: set[str] = set()

    def key_set(self) -> Json:
        return {
            "keys": [
                {**RSAAlgorithm.to_jwk(private_key(id).public_key(), as_dict=True), "kid": id, "endorsements": channels}
                for id, channels in self.published.items()
            ]
        }

    def sign(self, service_url: str, key: str = "", key_id: str = "", **changes: Any) -> str:
        """A claim changed to `None` is left out. `key` names the key that signs, and `key_id` the one claimed."""
        now, current = int(time.time()), list(self.published)[-1]
        claims = {"iss": ISSUER, "aud": self.app_id, "serviceurl": service_url, "nbf": now, "exp": now + 3600} | changes
        kept = {name: value for name, value in claims.items() if value is not None}
        return jwt.encode(kept, private_key(key or current), "RS256", {"kid": key_id or key or current})

    def grant(self, tenant: str, form: Json) -> str | None:
        expected = {"grant_type": "client_credentials", "client_id": self.app_id, "client_secret": self.app_password}
        if tenant != self.tenant_id or form != {**expected, "scope": f"{ISSUER}/.default"}:
            return None
        self.issued.add(token := secrets.token_urlsafe(24))
        return token

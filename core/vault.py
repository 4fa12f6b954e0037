"""Secret values typed in chat: encrypted, expiring, and usable only in plans of the person who typed them."""

import os
from typing import TYPE_CHECKING, cast

from core.config import LONGEST_EXPIRY
from core.errors import KubehandError
from core.redaction import MARKER, Redactor
from core.store import Store

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM

RETENTION = LONGEST_EXPIRY + 3600  # outlasts any plan that may need the value
_NONCE = 12


class Vault:
    def __init__(self, store: Store, redactor: Redactor, key: bytes, owner: str) -> None:
        self._store, self._redactor, self._key, self._owner = store, redactor, key, owner

    def hold(self, value: str) -> str:
        """Keeps `value`, and returns the marker that stands for it."""
        if MARKER.search(value):
            return value
        marker = f"held:{self._redactor.fingerprint(value)}"
        key, nonce = self._store.key("vault", self._owner, marker), os.urandom(_NONCE)
        self._store.redis.set(key, nonce + self._cipher().encrypt(nonce, value.encode(), key.encode()), ex=RETENTION)
        return marker

    def reveal(self, marker: str) -> str:
        from cryptography.exceptions import InvalidTag

        key = self._store.key("vault", self._owner, marker)
        sealed = cast(bytes | None, self._store.redis.get(key))
        if sealed is None:
            raise KubehandError(f"The value behind {marker} has expired or was typed by someone else; type it again.")
        try:
            return self._cipher().decrypt(sealed[:_NONCE], sealed[_NONCE:], key.encode()).decode()
        except InvalidTag:
            raise KubehandError(f"Cannot open {marker}: every process needs the same KUBEHAND_SECRET_KEY.") from None

    def _cipher(self) -> "AESGCM":
        from cryptography.hazmat.primitives.ciphers.aead import AESGCM  # most messages hold no secret

        return AESGCM(self._key)

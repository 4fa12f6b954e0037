"""Secret values that a person gave: encrypted, expiring, and usable only in that person's plans."""

from typing import cast

from core.config import MAX_EXPIRY
from core.errors import KubehandError
from core.keys import decrypt, encrypt
from core.redaction import Redactor
from core.secret_names import HELD
from core.store import Store

RETENTION = MAX_EXPIRY + 3600  # outlasts any plan that may need the value


class Vault:
    """Its markers are salted with the owner, so nobody can confirm a guess by comparing one with another marker."""

    def __init__(self, store: Store, redactor: Redactor, key: bytes, owner: str) -> None:
        self._store, self._cluster_redactor, self._key, self._owner = store, redactor, key, owner
        self.redactor = redactor.salted(f"typed by {owner}")

    def hold(self, value: str) -> str:
        """Store `value`, and return the marker that stands for it."""
        marker = f"held:{self.redactor.fingerprint(value)}"
        key = self._store.key("vault", self._owner, marker)
        self._store.redis.set(key, encrypt(self._key, value.encode(), key.encode()), ex=RETENTION)
        return marker

    def reveal(self, marker: str) -> str:
        key = self._store.key("vault", self._owner, marker)
        stored = cast(bytes | None, self._store.redis.get(key))
        if stored is None:
            raise KubehandError(f"The value behind {marker} has expired or was typed by someone else; type it again.")
        if (value := decrypt(self._key, stored, key.encode())) is None:
            raise KubehandError(f"Cannot open {marker}: every process needs the same KUBEHAND_SECRET_KEY.")
        return value.decode()

    def as_hidden(self, text: str) -> str:
        """Return `text` with the markers that the cluster's copy of it would have. It is to compare, never to show."""
        return HELD.sub(lambda marker: self._cluster_redactor.hide(self.reveal(marker[0])), text)

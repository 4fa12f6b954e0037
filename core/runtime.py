"""What every process needs: the settings, the config, Redis, and the keys derived from the secret key."""

import hmac
from dataclasses import dataclass

from core.config import Config
from core.config_file import read_config
from core.errors import KubehandError
from core.redaction import Redactor
from core.request import Sender
from core.settings import Settings
from core.store import Store, open_store
from core.vault import Vault

SHORTEST_KEY = 16


@dataclass(frozen=True)
class Runtime:
    settings: Settings
    store: Store

    def config(self) -> Config | None:
        """The config as it is now; `None` when no file is set."""
        return read_config(self.settings.config) if self.settings.config else None

    def key_for(self, purpose: str) -> bytes:
        return hmac.digest(secret_key(self.settings).encode(), purpose.encode(), "sha256")

    @property
    def redactor(self) -> Redactor:
        return Redactor(self.key_for("fingerprints"))

    def vault(self, owner: Sender) -> Vault:
        return Vault(self.store, self.redactor, self.key_for("vault"), owner.key)


def open_runtime(settings: Settings) -> Runtime:
    """Checks everything that can be checked at start-up, and connects."""
    secret_key(settings)
    if not settings.redis_url:
        raise KubehandError("Set KUBEHAND_REDIS_URL, such as redis://localhost:6379/0.")
    if settings.config:
        read_config(settings.config)
    return Runtime(settings, open_store(settings.redis_url, settings.redis_prefix))


def secret_key(settings: Settings) -> str:
    key = settings.secret_key.get_secret_value() if settings.secret_key else ""
    if len(key) < SHORTEST_KEY:
        raise KubehandError(
            f"Set KUBEHAND_SECRET_KEY to at least {SHORTEST_KEY} random characters, the same for every process "
            "(`openssl rand -hex 32` makes one)."
        )
    return key

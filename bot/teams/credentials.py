"""Microsoft's signing keys and the bot's own token.

botbuilder fetches both with no time limit, and fails on a key that it has not seen before it thinks of refreshing.
"""

import threading
import time
from contextlib import suppress

import requests

from bot.teams.settings import TeamsSettings
from core.delivery import TryLater
from core.values import Json

TIMEOUT = 5
KEYS_LAST = 24 * 3600
KEYS_REST = 60  # seconds between fetches, since anyone can present a token that names an unknown key
TOKEN_MARGIN = 5 * 60

_SCOPE = "https://api.botframework.com/.default"


class BadCredentials(TryLater):
    """Microsoft refused the bot's secret. It is retried, so that replies outlast the secret's rotation."""


class SigningKeys:
    def __init__(self, openid_url: str) -> None:
        self._url, self._lock = openid_url, threading.Lock()
        self._keys: dict[str, Json] = {}
        self._fetched = self._tried = time.monotonic()

    def refresh(self) -> None:
        self._tried = time.monotonic()
        try:
            address = requests.get(self._url, timeout=TIMEOUT).json()["jwks_uri"]
            self._keys = {key["kid"]: key for key in requests.get(address, timeout=TIMEOUT).json()["keys"]}
        except (requests.RequestException, LookupError, TypeError) as error:
            raise TryLater(f"no signing keys from {self._url}: {type(error).__name__}") from None
        self._fetched = time.monotonic()

    def find(self, id: str) -> Json | None:
        """Return the key with that id, refreshing if needed. Cached keys serve while Microsoft is unreachable."""
        if id not in self._keys or time.monotonic() - self._fetched > KEYS_LAST:
            with self._lock, suppress(TryLater):
                if time.monotonic() - self._tried >= KEYS_REST:
                    self.refresh()
        return self._keys.get(id)


class BotToken:
    def __init__(self, settings: TeamsSettings) -> None:
        self._settings, self._lock = settings, threading.Lock()
        self._token, self._renew_at = "", 0.0

    def get(self) -> str:
        with self._lock:
            if not self._token or time.monotonic() >= self._renew_at:
                self._fetch()
            return self._token

    def forget(self) -> None:
        self._renew_at = 0.0

    def _fetch(self) -> None:
        settings = self._settings
        url = f"{settings.login_url.rstrip('/')}/{settings.tenant_id}/oauth2/v2.0/token"
        secret = settings.app_password.get_secret_value().strip()
        form = {
            "grant_type": "client_credentials",
            "client_id": settings.app_id,
            "client_secret": secret,
            "scope": _SCOPE,
        }
        try:
            response = requests.post(url, form, timeout=TIMEOUT, allow_redirects=False)
            if response.status_code in (400, 401):
                raise BadCredentials(str(response.json()["error"]))
            answer = response.json()
            self._token, lasts = answer["access_token"], int(answer["expires_in"])
        except (requests.RequestException, LookupError, TypeError) as error:
            raise TryLater(f"no token from {settings.login_url}: {type(error).__name__}") from None
        self._renew_at = time.monotonic() + lasts - TOKEN_MARGIN

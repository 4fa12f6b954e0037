"""The environment variables of the Teams edge. There is none that turns authentication off."""

from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict

GUID = r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"


def origin_of(url: str) -> str:
    """Return the URL's origin with any user name left in, so that `https://good@evil/` matches no trusted one."""
    try:
        parts = urlsplit(url)
    except ValueError:
        return ""
    return f"{parts.scheme}://{parts.netloc}".lower() if url.isprintable() and "\\" not in url else ""


def _protected(url: str) -> str:
    parts = urlsplit(url)
    if not parts.hostname or parts.scheme not in (("https", "http") if parts.hostname == "127.0.0.1" else ("https",)):
        raise ValueError("it should start with https://")
    return url


Url = Annotated[str, AfterValidator(_protected)]


class TeamsSettings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="KUBEHAND_TEAMS_", env_ignore_empty=True, frozen=True, str_strip_whitespace=True
    )

    app_id: str = ""
    app_password: SecretStr = SecretStr("")
    tenant_id: str = ""
    host: str = "127.0.0.1"
    port: int = Field(default=3978, ge=0, le=65535)
    service_url: Url = "https://smba.trafficmanager.net/teams/"  # the bot's token goes to this host and no other
    login_url: Url = "https://login.microsoftonline.com/"
    openid_url: Url = "https://login.botframework.com/v1/.well-known/openidconfiguration"

    @property
    def wanted(self) -> bool:
        return bool(self.app_id or self.app_password or self.tenant_id)

    def trusts(self, service_url: str) -> bool:
        return origin_of(service_url) == origin_of(self.service_url)

    def is_tenant(self, tenant: str) -> bool:
        return tenant.lower() == self.tenant_id.lower()

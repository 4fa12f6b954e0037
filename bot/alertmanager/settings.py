"""The environment variables of the Alertmanager webhook."""

from pydantic import Field, SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict


class AlertmanagerSettings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="KUBEHAND_ALERTMANAGER_", env_ignore_empty=True, frozen=True)

    token: SecretStr = SecretStr("")  # set: the webhook listens
    host: str = "127.0.0.1"
    port: int = Field(default=9095, ge=0, le=65535)

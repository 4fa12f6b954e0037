"""The environment variables that Kubehand reads. Who may do what is in the config file instead (`core.config`)."""

from pathlib import Path

from pydantic import Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from core.errors import KubehandError


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="KUBEHAND_", env_ignore_empty=True, frozen=True)

    config: Path | None = None
    redis_url: str | None = Field(default=None, repr=False)
    redis_prefix: str = Field(default="kubehand", pattern=r"^[A-Za-z0-9_-]+$")
    secret_key: SecretStr | None = None
    model: str | None = None
    model_url: str | None = None
    state_dir: Path | None = None


def read_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        first = error.errors()[0]
        raise KubehandError(f"KUBEHAND_{str(first['loc'][0]).upper()} is not valid: {first['msg']}.") from None

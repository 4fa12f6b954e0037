"""The environment variables of the Slack edge. Workers never read them, and so hold no chat tokens."""

from pydantic import Field, SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict


class SlackSettings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="KUBEHAND_SLACK_", env_ignore_empty=True, frozen=True, str_strip_whitespace=True
    )

    bot_token: SecretStr = SecretStr("")
    app_token: SecretStr = SecretStr("")  # set: Socket Mode
    signing_secret: SecretStr = SecretStr("")  # otherwise: signed HTTP, on `host` and `port`
    host: str = "127.0.0.1"
    port: int = Field(default=3000, ge=0, le=65535)
    api_url: str = Field(default="https://slack.com/api/", pattern=r"^https?://[^/]+/")

    @property
    def wanted(self) -> bool:
        return bool(self.bot_token or self.app_token or self.signing_secret)

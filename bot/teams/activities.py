"""The parts of an incoming activity that Kubehand reads."""

from datetime import UTC, datetime
from typing import Any

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

from core.values import Json

_THREAD = ";messageid="


class _Part(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, frozen=True)


class Account(_Part):
    id: str = ""
    name: str | None = None
    aad_object_id: str | None = None
    role: str | None = None


class TeamsPlace(_Part):
    id: str = ""
    type: str | None = None
    conversation_type: str | None = None
    tenant_id: str | None = None


class ChannelData(_Part):
    tenant: TeamsPlace = TeamsPlace()
    team: TeamsPlace = TeamsPlace()
    channel: TeamsPlace = TeamsPlace()


class Entity(_Part):
    type: str = ""
    text: str | None = None
    mentioned: Account = Account()


class Attachment(_Part):
    content_type: str = ""
    name: str | None = None
    content: Any = None


class Activity(_Part):
    type: str
    id: str = ""
    name: str | None = None
    timestamp: AwareDatetime = Field(default_factory=lambda: datetime.now(UTC))
    channel_id: str = ""
    service_url: str = ""
    sender: Account = Field(Account(), alias="from")
    recipient: Account = Account()
    conversation: TeamsPlace = TeamsPlace()
    channel_data: ChannelData = ChannelData()
    reply_to_id: str | None = None
    text: str | None = None
    entities: tuple[Entity, ...] | None = None
    attachments: tuple[Attachment, ...] | None = None
    value: Json | None = None

    @property
    def tenants(self) -> list[str]:
        return [each for each in (self.conversation.tenant_id, self.channel_data.tenant.id) if each]

    @property
    def mentions(self) -> list[Entity]:
        return [each for each in self.entities or () if each.type == "mention"]

    @property
    def channel(self) -> str:
        return self.conversation.id.partition(_THREAD)[0]

    @property
    def thread(self) -> str:
        """The thread's id; empty outside channels, which alone have threads."""
        return self.conversation.id.partition(_THREAD)[2]

    @property
    def direct(self) -> bool:
        return self.conversation.conversation_type == "personal"


def conversation_id(channel: str, thread: str) -> str:
    return f"{channel}{_THREAD}{thread}" if thread else channel

"""A strict local stand-in for Teams and the Bot Framework, so that the real edge can be run with no tenant."""

from lab.teams.driver import TeamsStandIn
from lab.teams.tenant import Channel, Message, User

__all__ = ["Channel", "Message", "TeamsStandIn", "User"]

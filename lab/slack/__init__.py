"""A strict local stand-in for Slack, so that the real Bolt app can be run with no workspace and no keys."""

from lab.slack.driver import SlackStandIn
from lab.slack.workspace import Channel, File, Message, Modal, User

__all__ = ["Channel", "File", "Message", "Modal", "SlackStandIn", "User"]

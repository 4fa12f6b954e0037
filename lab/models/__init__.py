"""Models for tests: loopback servers that speak each provider's API, and a small real model through Ollama."""

from lab.models.script import Call, Fails, Says, Seen, call
from lab.models.server import ModelServer

__all__ = ["Call", "Fails", "ModelServer", "Says", "Seen", "call"]

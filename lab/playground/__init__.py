"""A local page on the Slack stand-in, for trying Kubehand with buttons and threads. It has no build step."""

from lab.playground.server import playground

__all__ = ["playground"]

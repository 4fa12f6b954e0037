"""kubectl's verbs. Each is one `@verb` function that turns a parsed command into tool calls."""

from agents.parsing.kubectl.verbs import access, changes, configuration, network, reads, refused, workloads

__all__ = ["access", "changes", "configuration", "network", "reads", "refused", "workloads"]

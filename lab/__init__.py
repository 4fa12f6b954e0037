"""Kubehand on one machine: a real cluster, stand-ins for chat, incidents, the demo and the measurements."""

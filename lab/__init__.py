"""Kubehand on one machine: a real cluster, stand-ins for the chat services, incidents, the demo and the measurements."""

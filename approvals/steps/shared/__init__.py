"""What the handlers of Kubernetes writes have in common."""

"""Reading logs: one pod as it wrote them, or many replicas folded into patterns."""

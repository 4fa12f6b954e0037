"""A security review of pods, bindings and network policies."""

"""The `kubehand` command, and the only package that wires all the others together."""

"""Questions about RBAC: who may do what, and why not."""

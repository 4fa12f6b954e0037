"""The audit log: what a plan's life adds to it, its hash chain, and reading it. `core.audit` defines an entry."""

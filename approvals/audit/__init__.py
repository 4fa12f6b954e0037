"""The audit log's plan events, hash chain, retention and queries. `core.audit` defines an entry."""

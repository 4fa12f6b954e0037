"""The only code that speaks to Kubernetes: a reader for everyone, and a writer for `approvals` alone."""

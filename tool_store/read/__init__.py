"""The general reads. They work on any kind through discovery, so a custom resource needs no code of its own."""

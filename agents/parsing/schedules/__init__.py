"""Parses a request to set or move a schedule."""

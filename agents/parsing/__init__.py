"""Turns text into candidates. Nothing here looks at a cluster or runs a tool."""

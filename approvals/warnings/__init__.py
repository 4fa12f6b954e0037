"""Checks a plan against the live objects around it, and warns of what else it affects."""

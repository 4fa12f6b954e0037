"""Calling a language model: which one, within what budget, and what to say when it fails."""

"""Watches, which look at one object every few seconds, speak only when there is news, and end by themselves."""

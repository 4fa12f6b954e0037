"""The edges: each turns a platform's events into requests, and replies into that platform's messages."""

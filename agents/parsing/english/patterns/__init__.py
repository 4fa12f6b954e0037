"""The sentence patterns, by topic. Every module here is found and loaded."""

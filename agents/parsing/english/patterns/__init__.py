"""The phrasings, by topic. Every module here is found and loaded."""

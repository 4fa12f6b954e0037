"""The general changes. Each resolves what it is about to named objects, and proposes operations on them."""

"""Digests: `looking` takes a sample, `memory` compares samples over time, and `writing` makes one screen of that."""

"""Digests: `sampling` looks at the clusters, `memory` compares samples, and `report` makes one screen of that."""

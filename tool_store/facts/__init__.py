"""Direct answers about objects: one fact of each, how many there are, and which are in some state."""

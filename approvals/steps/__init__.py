"""One handler for each kind of step. `handler.py` says what a new kind has to provide."""

"""Checks of the effect that each kind of change was meant to have. `approvals.verification` runs them."""

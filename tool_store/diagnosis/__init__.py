"""From "checkout is broken" to the cause, the evidence and the fix, by rules and with no model."""

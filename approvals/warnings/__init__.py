"""What else has to change? Checks a plan against the live objects around it."""

"""A change's life: plan, preview, policy, ledger, execute, verify, undo, audit."""

"""Schedules: their records, and the tools that set and manage them. `agents.schedule_runs` runs them."""

"""Schedules: `asking` and `times` read one from chat, `running` runs it, and `managing` answers for it."""

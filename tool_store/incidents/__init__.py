"""Incidents: the threads of alerts, and write-ups."""

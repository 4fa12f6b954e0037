"""Faults, and setups that only look like faults, as data that can be produced on the lab."""

from lab.incidents.catalogue import Incident, load_incidents
from lab.incidents.stage import BYSTANDER, Stage, Staged

__all__ = ["BYSTANDER", "Incident", "Stage", "Staged", "load_incidents"]

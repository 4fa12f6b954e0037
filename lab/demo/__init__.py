"""One incident, played through Bolt, RQ and the lab cluster."""

"""Picks one reading of a message by looking its names up in the cluster, or asks. It only reads."""

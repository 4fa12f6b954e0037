"""What pods and nodes use, PromQL, and firing alerts."""

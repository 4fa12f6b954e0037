"""The Teams edge: Bot Framework activities in, Adaptive Cards and text out."""

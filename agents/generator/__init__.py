"""The code generator: writes a tool when none can answer, proves it, and saves it. `tools` is the way in."""

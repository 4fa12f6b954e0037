"""Everything that a command or a model can call. Tools read, or propose operations; none of them writes."""

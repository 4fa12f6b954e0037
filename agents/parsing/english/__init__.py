"""Plain words, understood with no model. docs/what-you-can-say.md lists them, and `pattern` says how to add one."""

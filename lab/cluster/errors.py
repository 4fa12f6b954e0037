"""The one error that the lab raises, so that the command line can show it without a traceback."""


class LabError(Exception):
    """The lab could not do what was asked. The message names the cause."""

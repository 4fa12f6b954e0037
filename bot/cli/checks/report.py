"""What one of the doctor's checks reports."""

from typing import Literal, NamedTuple


class Report(NamedTuple):
    level: Literal["ok", "skip", "warn", "FAIL"]  # `warn`: it works, but probably not as was meant
    subject: str
    text: str
    remedy: str = ""  # left out where the text is an error that already ends in its next step

"""One line of the doctor's report."""

from typing import Literal, NamedTuple


class Result(NamedTuple):
    level: Literal["ok", "skip", "warn", "FAIL"]  # `warn`: it works, but probably not as was meant
    subject: str
    text: str
    remedy: str = ""  # left out where the text is an error that already ends in its next step

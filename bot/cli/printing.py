"""Replies on a terminal."""

import re

import click

from core.reply import Bullets, Line, Listing, Part, Reply

# Escape sequences in a log line could redraw the screen, and direction marks could reorder a diff.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    return _UNPRINTABLE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def styled(reply: Reply) -> str:
    sections = [
        click.style(printable(reply.title), bold=True) if reply.title else "",
        *map(_part, reply.parts),
        click.style(_line(reply.footer), dim=True) if reply.footer else "",
    ]
    return "\n\n".join(filter(None, sections))


def _part(part: Part) -> str:
    if isinstance(part, Listing):
        return printable(part.as_text())
    return "\n".join(("• " if isinstance(part, Bullets) else "") + _line(line) for line in part.lines)


def _line(line: Line) -> str:
    return "".join(
        printable(piece)
        if isinstance(piece, str)
        else click.style(
            printable(piece.text), bold=piece.style == "bold" or None, fg=None if piece.style == "bold" else "cyan"
        )
        for piece in line
    )

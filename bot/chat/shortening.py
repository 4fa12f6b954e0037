"""Ever shorter forms of a reply, for when the whole of it has to be sent some other way."""

from collections.abc import Iterator

from core.reply import Line, Listing, Part, Reply, Span, paragraph, plain
from core.wording import count, shorten

# Characters and lines of each part, then parts, then buttons. The last fits whatever the reply holds.
_ALLOWANCES = ((2400, 25, 20, 50), (1200, 15, 12, 25), (500, 8, 8, 25), (200, 4, 5, 10), (20, 1, 1, 5))


def shorter(reply: Reply, note: str) -> Iterator[Reply]:
    """Yield ever shorter forms of the reply. Each ends with `note`, which says where the rest is."""
    for characters, lines, parts, buttons in _ALLOWANCES:
        kept = [_part(part, characters, lines) for part in reply.parts[:parts]]
        yield reply.but(
            headline=shorten(reply.headline, 200),
            parts=(*kept, paragraph(note)),
            buttons=reply.buttons[:buttons],
            footer=_line(reply.footer, min(characters, 500)),
        )


def _part(part: Part, characters: int, max_lines: int) -> Part:
    if isinstance(part, Listing):
        rows = part.as_text().split("\n")
        order = -1 if part.keep == "end" else 1
        shown = [plain(line) for line in _lines([(row,) for row in rows[::order][:max_lines]], characters)]
        if left_out := len(rows) - len(shown):
            shown.append(f"… {count(left_out, 'earlier line' if part.keep == 'end' else 'more line')}")
        return Listing(text="\n".join(shown[::order]))
    lines = _lines(list(part.lines[:max_lines]), characters)
    if left_out := len(part.lines) - len(lines):
        lines.append((f"… {left_out:,} more",))
    return part.but(lines=tuple(lines))


def _lines(lines: list[Line], room: int) -> list[Line]:
    """Return the whole lines that fit in `room` characters. Only a first line is ever cut."""
    kept: list[Line] = []
    for line in lines:
        size = len(plain(line)) + 1
        if kept and size > room:
            break
        kept.append(_line(line, room))
        room -= size
    return kept


def _line(line: Line, room: int) -> Line:
    kept: list[str | Span] = []
    for piece in line:
        if room <= 0:
            return (*kept, "…")
        text = plain((piece,))
        short = shorten(text, room)
        kept.append(short if isinstance(piece, str) else piece.but(text=short))
        if len(text) > room:
            break
        room -= len(text) or 1
    return tuple(kept)

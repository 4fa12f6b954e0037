"""Columns as kubectl aligns them, and the bound on every listing."""

import time
from collections.abc import Iterable, Sequence

from cluster.objects import timestamp
from core.reply import Listing, Part, paragraph


def columns(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) + 3 for column in zip(*rows, strict=True)]
    return ["".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def listing(pieces: Iterable[str], room: int, narrow: str) -> tuple[Part, ...]:
    """Return as many whole lines as fit, and a note if some do not. Lazy `pieces` are read no further than that."""
    kept, used = [], 0
    for piece in pieces:
        kept.append(piece)
        if (used := used + len(piece) + 1) > room:
            break
    text = "\n".join(kept)
    if len(text) <= room:
        return (Listing(text=text),)
    text = text[:room].rpartition("\n")[0] or text[:room]
    total = sum(piece.count("\n") + 1 for piece in pieces) if isinstance(pieces, Sequence) else None
    shown = text.count("\n") + 1
    extent = f"{shown:,} of {total:,} lines" if total else f"the first {shown:,} lines"
    return Listing(text=text), paragraph(f"Only {extent} are shown. {narrow}")


def age(when: str | None) -> str:
    if not when:
        return "<unknown>"
    seconds = max(0, int(time.time() - timestamp(when)))
    for size, unit in ((86400, "d"), (3600, "h"), (60, "m")):
        if seconds >= 2 * size:
            return f"{seconds // size}{unit}"
    return f"{seconds}s"

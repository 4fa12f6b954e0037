"""A model's Markdown as reply structure. A model repeats what logs tell it, so its text is data like theirs.

Only paragraphs, bullets, listings, code and a few bold words come out: no mention, link, image, headline or button.
The marks that make a card look like a card are removed as well.
"""

import re
from collections.abc import Iterator

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from core.reply import TONE_MARKS, Bullets, Line, Listing, Paragraph, Part, Span, bold, code, plain
from tool_store.read.layout import columns

MAX_LENGTH = 20_000

_PARSER = MarkdownIt("commonmark", {"html": False}).enable("table")
_MARKS = "".join(TONE_MARKS.values()) + "☑✔🟢🟡🟧"
_CARD_MARKS = re.compile(rf"[{_MARKS}]+ ?|:(?:white_check_mark|large_orange_circle|red_circle|warning): ?")
_THOUGHTS = re.compile(r"(?s)\A\s*<think>.*?</think>")  # local reasoning models leave these in


def parts_of(markdown: str) -> tuple[Part, ...]:
    tree = SyntaxTreeNode(_PARSER.parse(_THOUGHTS.sub("", markdown)[:MAX_LENGTH]))
    return tuple(part for node in tree.children for part in _parts(node))


def unmarked(text: str) -> str:
    """Return the text without the marks of a card or a headline."""
    return _CARD_MARKS.sub("", text).replace(" · ", ", ")


def _parts(node: SyntaxTreeNode) -> Iterator[Part]:
    if node.type in ("fence", "code_block"):
        yield from [Listing(text=node.content.rstrip("\n"))] if node.content.strip() else []
    elif node.type == "table":
        rows = [row for section in node.children for row in section.children]
        cells = [[" ".join(map(plain, _lines(cell))) for cell in row.children] for row in rows]
        yield Listing(text="\n".join(columns(cells)))
    elif node.type in ("bullet_list", "ordered_list"):
        yield from _list(node)
    elif node.type in ("paragraph", "heading"):
        yield from [Paragraph(lines=lines)] if (lines := _lines(node)) else []
    else:
        for child in node.children:
            yield from _parts(child)


def _list(node: SyntaxTreeNode) -> Iterator[Part]:
    """Yield a list's parts. Nested lists are flattened, and a listing inside an item interrupts the list."""
    ordered = node.type == "ordered_list"
    shape = Paragraph if ordered else Bullets
    lines: list[Line] = []
    for number, item in enumerate(node.children, int(node.attrs.get("start", 1))):
        label = f"{number}. " if ordered else ""
        for part in _parts(item):
            if isinstance(part, Listing):
                yield from [shape(lines=tuple(lines)), part] if lines else [part]
                lines = []
                continue
            for line in part.lines:
                lines.append((label, *line) if label else line)
                label = "    " if ordered else ""
    yield from [shape(lines=tuple(lines))] if lines else []


def _lines(block: SyntaxTreeNode) -> tuple[Line, ...]:
    lines: list[list[str | Span]] = [[]]
    for piece in _pieces(block, strong=False):
        if piece is None:
            lines.append([])
        else:
            lines[-1].append(piece)
    # A line that is bold from end to end would pass for a headline.
    shown = [tuple(line) if any(map(_is_ordinary, line)) else (plain(tuple(line)),) for line in lines]
    return tuple(line for line in shown if plain(line).strip())


def _is_ordinary(piece: str | Span) -> bool:
    return bool(re.search(r"\w", piece)) if isinstance(piece, str) else piece.style == "code"


def _pieces(node: SyntaxTreeNode, strong: bool) -> Iterator[str | Span | None]:
    """Yield a node's text and spans, and `None` for each line break."""
    for child in node.children:
        if child.type in ("softbreak", "hardbreak"):
            yield None
        elif child.type == "code_inline":
            yield code(child.content)
        elif child.type == "text":
            yield from [bold(text) if strong else text] if (text := unmarked(child.content)) else []
        elif child.type == "link" and child.markup == "autolink":
            yield code(child.children[0].content)
        else:  # of a link or an image only the words are kept, so no address hides behind them
            yield from _pieces(child, strong or child.type == "strong")

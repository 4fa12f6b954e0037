"""Finds the keys and values of configuration text, and where each is, without needing the text to be valid.

A YAML or JSON library gives up on a template, a fragment or a log line, and those hold credentials too. This reads
indented text (YAML, .env, properties, ini, TOML) and bracketed text (JSON, flow YAML) in one pass each.
"""

import re
from dataclasses import dataclass, field

Span = tuple[int, int]

DOCUMENT = "---"  # the key of an entry that stands between two YAML documents, or two sections
MAX_QUOTED = 16_384  # a quote that is not closed within so many characters is an ordinary character

_LINE = re.compile(
    r"""(?m)^([ \t]*+)((?>(?:-(?:[ \t]++|(?=\r?$)))*))"""
    r"""(?:(?:export[ \t]++)?(["']?)([\w.$/@-]++)\3[ \t]*+(:(?=\s|$)|=>?)[ \t]*+)?(.*)"""
)
_PROPERTIES = re.compile(r"(?>(?:[&!][\w!:/.-]*+(?:[ \t]++|$))*)")  # a YAML anchor or tag
_BLOCK = re.compile(r"[|>][+\d-]{0,2}[ \t]*+(?:#.*)?")
_QUOTED = re.compile(r'''(?s)"""(.*?)"""|\'\'\'(.*?)\'\'\'|"((?>(?:[^"\\]|\\.)*))"|'((?>(?:[^']|'')*))\'''')
_CONTINUED = re.compile(r"(?:\\\r?\n(?>(?:[^\\\r\n]|\\(?!\r?\n))*)){1,30}")
_OPENS = re.compile(r"[ \t]*+[{\[]")
_SECTION = re.compile(r"\[++[\w. -]++\]++")
_COMMENT = re.compile(r"[ \t]#")
_TOKEN = re.compile(
    r""""((?>(?:[^"\\\n]|\\.)*))"?|'((?>(?:[^'\n]|'')*))'?|([{}\[\],]|[:=]>?)"""
    r"""|((?:\\.|[^\s{}\[\],:="'])(?>(?:[^\n{}\[\],:="]|:(?![\s"'{\[])|=++(?=[\s,}\]])(?![ ]["'{\[\w]))*))"""
)


@dataclass(slots=True)
class OutlineEntry:
    """A key and its value. An item of a list has no key."""

    key: str
    span: Span | None = None  # of a scalar value, without its quotes
    style: str = ""  # the quote, `|` for a block, `{` for brackets, or `=` for a bare value after that sign
    children: list["OutlineEntry"] = field(default_factory=list)
    anchor: str = ""  # the name by which YAML aliases refer to it
    among_lines: bool = False  # it starts a line, and the text has several
    bracket: int | None = None  # where the bracket that holds its children opens


def entries_of(text: str) -> list[OutlineEntry]:
    """Return every entry, each with its children. What a block scalar holds is read as its children too."""
    lines = _Lines(text)
    for line in _LINE.finditer(text):
        lines.read(line)
    lines.close(0)
    if not ("{" in text or "[" in text or "\\" in text):
        return lines.entries
    bracketed = _bracketed_entries(text)
    opened = {entry.bracket: entry for entry in bracketed if entry.bracket is not None}
    for entry in lines.entries:
        if entry.bracket in opened:
            entry.children += opened[entry.bracket].children
    return lines.entries + bracketed


class _Lines:
    """Builds entries from indentation. Columns are doubled, so that a dash comes between its key and its content."""

    def __init__(self, text: str) -> None:
        self._text, self._several = text, "\n" in text.strip()
        self.entries = [OutlineEntry("")]
        self._parents = [(-1, self.entries[0])]
        self._blocks: list[int] = []  # the columns of the block scalars that are open
        self._last = 0  # where the previous line's text ends

    def read(self, line: re.Match[str]) -> None:
        indent, dashes, _, key, sign, rest = line.groups()
        rest, column, start = rest.rstrip(), 2 * len(indent), line.start(6)
        if not (dashes or key or rest):
            return
        depth, parent = self._parents[-1]
        if parent.style == "|" and not parent.span and column > depth:
            parent.span = (line.end(1), line.end(1))
        if dashes or key:
            entry = self._add(column + 1, OutlineEntry("")) if dashes else parent
            if key:
                entry = self._add(column + 2 * len(dashes), OutlineEntry(key, among_lines=self._several))
            _read_value(self._text, entry, start, rest, sign)
        elif rest.startswith(("#", "{{")):  # a comment, or a template's instruction
            if not self._blocks or column <= self._blocks[-1]:
                return
        elif rest.split()[0] == DOCUMENT or (_SECTION.fullmatch(rest) and (column <= depth or depth < 0)):
            self._add(column, OutlineEntry(DOCUMENT))
        elif column <= depth:
            self.close(column)
        elif depth >= 0 and not parent.children and not parent.style:
            if parent.span:  # a plain scalar goes on over the lines that are indented below it
                parent.span = (parent.span[0], start + len(rest))
            else:
                _read_value(self._text, parent, start, rest, ":")
        if self._parents[-1][1].style == "|" and self._blocks[-1:] != [self._parents[-1][0]]:
            self._blocks.append(self._parents[-1][0])
        self._last = start + len(rest)

    def close(self, column: int) -> None:
        while self._parents[-1][0] >= column:
            entry = self._parents.pop()[1]
            if entry.style == "|":
                self._blocks.pop()
                entry.span = entry.span and (entry.span[0], self._last)

    def _add(self, column: int, entry: OutlineEntry) -> OutlineEntry:
        self.close(column)
        self._parents[-1][1].children.append(entry)
        self._parents.append((column, entry))
        self.entries.append(entry)
        return entry


def _read_value(text: str, entry: OutlineEntry, start: int, rest: str, sign: str | None) -> None:
    if sign != "=" and (properties := _PROPERTIES.match(rest)) and (properties.end() < len(rest) or rest[:1] == "&"):
        entry.anchor = rest.split()[0][1:] if rest[:1] == "&" else ""
        start, rest = start + properties.end(), rest[properties.end() :]
    if not rest or (rest[0] == "#" and sign != "="):
        return
    if _BLOCK.fullmatch(rest):
        entry.style = "|"
    elif rest[0] in "\"'" and (quoted := _QUOTED.match(text, start, start + MAX_QUOTED)):
        entry.span, entry.style = quoted.span(quoted.lastindex or 0), rest[0]
    elif rest[0] in "{[" and (rest[-1] in "{[]}," or rest.startswith("{{")):
        entry.style, entry.bracket = "{", start
    else:
        comment = _COMMENT.search(rest)
        end = start + len(rest[: comment.start()].rstrip() if comment else rest)
        if sign == "=" and (continued := _CONTINUED.match(text, end - 1)):
            end = continued.end()
        entry.span, entry.style = (start, end), "=" if sign == "=" else ""


def _bracketed_entries(text: str) -> list[OutlineEntry]:
    """Return every entry inside braces or brackets, and every quoted string outside them."""
    entries: list[OutlineEntry] = []
    parents: list[OutlineEntry] = []
    scalar: OutlineEntry | None = None  # the last one read, which a colon would make a key
    waiting: OutlineEntry | None = None  # a key whose value comes next

    def place() -> OutlineEntry:
        if waiting:
            return waiting
        entries.append(entry := OutlineEntry(""))
        if parents:
            parents[-1].children.append(entry)
        return entry

    for token in _TOKEN.finditer(text):
        group, sign = token.lastindex or 0, token[3]
        if not sign:
            scalar, waiting = place(), None
            scalar.span = (
                (token.start(group), token.start(group) + len(token[4].rstrip())) if token[4] else token.span(group)
            )
            scalar.style = "" if token[4] else token[0][0]
            continue
        if sign in "{[":
            parents.append(place())
            parents[-1].bracket = token.start()
        elif sign in "}]" and parents:
            parents.pop()
        waiting = None
        if (
            sign[0] in ":="
            and scalar
            and scalar.span
            and not scalar.key
            and (parents or _OPENS.match(text, token.end()))
        ):
            scalar.key, scalar.span, scalar.style = text[slice(*scalar.span)], None, ""
            waiting = scalar
        scalar = None
    return entries

"""Locates the credentials in a configuration file or manifest that is held in a string, so that only they change."""

import re
from collections.abc import Callable, Iterable, Iterator

from core.outline import DOCUMENT, OutlineEntry, Span, entries_of
from core.secret_names import HELD, MARKER, could_be_secret, is_secret_setting

NameTest = Callable[[str], bool]

_MAX_NESTING = 4  # strings in strings
# Without one of these, no name is a secret one, and reading the text is a waste. Most log lines have none.
_TELLING = re.compile(r"pass|pw|secret|token|credential|[\w.-]key|auth|stringdata|>")
_ESCAPE = re.compile(r"\\(?:u[0-9a-fA-F]{4}|.)")
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r"}
_TEMPLATE = re.compile(r"\{\{.*\}\}|\$\{[^{}]*\}|\$\([^()]*\)|<%.*%>|%\(\w+\)s")
_NEXT_PAIR = re.compile(r"[ \t;&,][\w.-]++=|[ \t](?:\\$|&&|\|\||--?[a-z])|[;,]$")
_VALUE = r"""(?:"((?>(?:[^"\\\n]|\\.)+))"|'([^'\n]++)'|([^\s"'\\]++))"""
_DIRECTIVE = re.compile(
    r"(?m)^[ \t]*+(?:#[ \t]*+)?(?:(?:set|SetEnv|ENV|env|fastcgi_param|proxy_set_header|add_header)[ \t]++\$?"
    r"|sentinel[ \t]++(?=auth-pass))?([\w.-]++)(?:(?<=auth-pass)[ \t]++\S++(?=[ \t]++[^\s#]))?[ \t]++"
    r"""(?:"((?>(?:[^"\\\n]|\\.)+))"|'([^'\n]++)'|([^\s"'=:{]\S*?));?(?:[ \t]++#.*|[ \t\r]*+)$"""
)
_REDIS = re.compile(rf"(?i)(?:--|\bconfig set |^|(?<=[\"']))(?:requirepass|masterauth)[ \t]++(?![=:-]){_VALUE}")
_REDIS_USER = re.compile(r"(?m)^[ \t]*+user[ \t]++\S++[ \t].*")
_PAIR = re.compile(r"""(?<![\w.-])([\w.-]++)(?:=|["']?:[ \t]*+(?=["'])|: (?=\S++[ \t\r]*+$))""", re.M)
_REJECTED = re.compile(r"(?<![\w.-])([\w.-]++)\]?: (?:Invalid|Unsupported|Duplicate) value: ")
_PAIR_VALUE = re.compile(_VALUE)
_ELEMENT = re.compile(r"<([\w.-]++)>([^<\n]++)</")
_ATTRIBUTES = re.compile(r'\b(?:name|key)="([\w.-]++)"\s++value="([^"]++)"')
_CONNECTION_PART = re.compile(r""";[ ]?(\w++)=([^;"'\n]++)(?=;\w)""")
_URL = re.compile(r"""://[^\s/:"'<>?#\[]{0,200}+:(?>(?:(?!://)[^\s"<>]){1,400})""")
_PORT = re.compile(r"(?:\d{1,5}|\$\{?\w+\}?|\$\(\w+\)|\{+[\w.]+\}+|%[sd]|port|PORT)(?:[/?#,;']|$)")
_DATABASE = re.compile(r"(?:postgres(?:ql)?|mysql|mariadb|mongodb|rediss?|amqps?|mssql|sqlserver)(?:\+\w+)?$")
_HOST = re.compile(r"@(?=(?:[\w.${}()%-]++|\[[\w:]++\])?(?:[:/?#,;'`)\]\\]|$))")


def secret_spans(text: str, is_secret: NameTest = is_secret_setting, nesting: int = 0) -> list[Span]:
    """Return where the credentials are. Spans may overlap."""
    if mark := len(text) - len(text.lstrip("\ufeff")):
        return [(start + mark, end + mark) for start, end in secret_spans(text[mark:], is_secret, nesting)]
    if is_secret is is_secret_setting and not _TELLING.search(text.lower()):
        return [*_in_urls(text)]
    entries = entries_of(text)
    spans = [span for entry in entries if entry.children for span in _among(text, entry, is_secret)]
    spans += [*_in_directives(text, is_secret), *_in_pairs(text, is_secret), *_in_redis(text), *_in_urls(text)]
    if aliases := {text[start + 1 : end] for start, end in spans if text.startswith("*", start)}:
        spans += [each.span for each in entries if each.span and each.anchor and each.anchor in aliases]
    if nesting < _MAX_NESTING:
        for start, end in {entry.span for entry in entries if entry.span and entry.style == '"'}:
            if "\\" in (inner := text[start:end]):
                plain, places = _unescaped(inner)
                found = secret_spans(plain, is_secret, nesting + 1)
                spans += [(start + places[first], start + places[last]) for first, last in found]
    return spans


def replace_spans(text: str, spans: Iterable[Span], marker_for: Callable[[str], str]) -> str:
    """Return `text` with each span replaced by its marker. Spans that overlap become one."""
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start < merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((start, end))
    pieces, position = [], 0
    for start, end in merged:
        if start < end and not MARKER.fullmatch(text, start, end) and not HELD.search(text, start, end):
            pieces += [text[position:start], marker_for(text[start:end])]
            position = end
    return "".join(pieces) + text[position:]


def _among(text: str, parent: OutlineEntry, is_secret: NameTest) -> Iterator[Span]:
    for siblings in _documents(parent.children):
        words = {
            each.key.lower(): _word(text, each) for each in siblings if each.key.lower() in ("kind", "name", "key")
        }
        named = any(is_secret(name) for name in (words.get("name"), words.get("key"), parent.key) if name)
        flag = ""
        for entry in siblings:
            if entry.key == "stringData" or (entry.key == "data" and words.get("kind") == "Secret"):
                yield from (each.span for each in entry.children if each.span and not _is_template(text, each.span))
            elif entry.span and (
                (named and entry.key.lower() == "value")
                or (is_secret(entry.key) if entry.key else is_secret(flag) or _lists_secrets(parent.key, is_secret))
            ):
                yield from _value(text, entry)
            word = "" if entry.key else _word(text, entry)
            flag = word if word.startswith("--") and "=" not in word else ""  # ["--password", "..."]


def _lists_secrets(key: str, is_secret: NameTest) -> bool:
    return key.endswith("s") and not key.lower().endswith("credentials") and is_secret(key)


def _documents(entries: list[OutlineEntry]) -> list[list[OutlineEntry]]:
    documents: list[list[OutlineEntry]] = [[]]
    for entry in entries:
        if entry.key == DOCUMENT:
            documents.append([])
        else:
            documents[-1].append(entry)
    return documents


def _word(text: str, entry: OutlineEntry) -> str:
    return text[entry.span[0] : min(entry.span[1], entry.span[0] + 256)] if entry.span else ""


def _value(text: str, entry: OutlineEntry) -> Iterator[Span]:
    """Yield the part of a secret setting's value that is the credential, if any is."""
    start, end = entry.span or (0, 0)
    if entry.style == "|":
        if not _is_template(text, (start, end)):
            yield start, end
        return
    value = text[start:end]
    if entry.style == "=" and (following := _NEXT_PAIR.search(value)):
        value = value[: following.start()].rstrip() if following[0][0] in " \t" or len(following[0]) == 1 else value
    elif not entry.style:
        value = value.removesuffix(",")
    if entry.style in ("", "=") and entry.key.lower() != "value" and not entry.among_lines and len(value.split()) > 1:
        return  # a line by itself, such as "token: expired at noon", is more likely a sentence
    if value[:1] != "-" or entry.key:
        yield from _checked(text, (start, start + len(value)))


def _checked(text: str, span: Span) -> Iterator[Span]:
    if could_be_secret(text[slice(*span)]) and not _is_template(text, span):
        yield span


def _is_template(text: str, span: Span) -> bool:
    return bool(_TEMPLATE.fullmatch(text, *span))


def _in_directives(text: str, is_secret: NameTest) -> Iterator[Span]:
    """Yield the values of `directive value` lines."""
    several = "\n" in text.strip()
    for match in _DIRECTIVE.finditer(text):
        # "password changed" is a sentence, unless it stands in a file and is no comment.
        sentence = match[4] and match[4].rstrip(".:!").isalpha() and (not several or match[0].lstrip()[0] == "#")
        if match[4] in ("is", "was", "are"):
            continue
        if is_secret(match[1]) and not (sentence and match[1].lower() not in ("requirepass", "masterauth")):
            yield from _checked(text, match.span(match.lastindex or 0))


def _in_pairs(text: str, is_secret: NameTest) -> Iterator[Span]:
    """Yield the values of pairs within a line, of XML elements, and of the API server's complaints."""
    for pattern in (_PAIR, _REJECTED):
        covered = 0
        for match in pattern.finditer(text):
            if match.start() >= covered and is_secret(match[1]) and (value := _PAIR_VALUE.match(text, match.end())):
                start, covered = value.span(value.lastindex or 0)
                if not value[3]:
                    yield from _checked(text, (start, covered))
                elif text[match.start() - 1 : match.start()] in ("?", "&"):  # in a URL's query
                    yield from _checked(text, (start, start + len(re.split(r"&(?=[\w.-]++=)", value[3])[0])))
                elif value[3][0] not in "{[`|>&!“‘":
                    yield from _checked(text, (start, start + len(value[3].rstrip(",;:}]`"))))
    for match in (*_ELEMENT.finditer(text), *_ATTRIBUTES.finditer(text), *_CONNECTION_PART.finditer(text)):
        if is_secret(match[1]):
            yield from _checked(text, match.span(2))


def _in_redis(text: str) -> Iterator[Span]:
    for match in _REDIS.finditer(text):
        yield from _checked(text, match.span(match.lastindex or 0))
    for match in _REDIS_USER.finditer(text):
        for password in re.finditer(r"(?<=\s>)\S+", match[0]):
            yield match.start() + password.start(), match.start() + password.end()


def _in_urls(text: str) -> Iterator[Span]:
    """Yield what lies between `user:` and the `@` before the host, unless it starts as a port does."""
    for match in _URL.finditer(text):
        start = text.index(":", match.start() + 3) + 1
        rest = text[start : match.end()]
        # A database's name holds no `@`, so there `app:1234/abc@db` is a password that starts with digits.
        is_database = _DATABASE.search(text, max(0, match.start() - 32), match.start())
        is_port = _PORT.match(rest) and not (is_database and re.match(r"\d++[/#][^?,;=@]*+@", rest))
        if "@" in rest and not is_port and not match[0].startswith(("://sha256:", "://hidden:", "://held:")):
            signs = [sign.start() for sign in _HOST.finditer(rest)]
            # After a host and the start of its path or query, another `@` belongs to those.
            ends = (at for at in signs if re.match(r"@[\w-]++(?:(?>(?:\.[\w-]++)+)(?::\d++)?|:\d++)[/?,']", rest[at:]))
            end = next(ends, signs[-1] if signs else 0)
            if not rest.startswith("@sha256:", end):
                yield from _checked(text, (start, start + end))


def _unescaped(text: str) -> tuple[str, list[int]]:
    """Return what a double-quoted string stands for, and where each character of that starts in `text`."""
    pieces, position = [], 0
    places: list[int] = []
    for match in _ESCAPE.finditer(text):
        code = match[0][1:]
        pieces += [text[position : match.start()], chr(int(code[1:], 16)) if code[1:] else _ESCAPED.get(code, code)]
        places += range(position, match.start() + 1)
        position = match.end()
    return "".join(pieces) + text[position:], [*places, *range(position, len(text) + 1)]

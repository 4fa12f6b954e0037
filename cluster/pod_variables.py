"""Masks a pod's secret variables by their names, which works for someone who may not read their values."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice, takewhile

from core.embedded_secrets import replace_spans, secret_spans
from core.outline import Span
from core.secret_names import MARKER

MAX_VALUE_LINES = 200

# What the runtime, the kubelet, a shell or a language's base image sets.
_STANDARD = re.compile(
    r"PATH|HOME|HOSTNAME|TERM|(?:OLD)?PWD|SHLVL|SHELL|LANG(?:UAGE)?|LC_\w+|TZ|_|IFS|PS[1-4]|OPTIND|PPID|LINENO"
    r"|KUBERNETES_(?:SERVICE|PORT)\w*|\w+_SERVICE_(?:HOST|PORT\w*)|\w+_PORT_\d+_(?:TCP|UDP|SCTP)\w*|\w+_(?:VERSION|HOME)"
)
_LOG_WORD = re.compile(
    r"TRACE|DEBUG|INFO|NOTICE|WARN(?:ING)?|ERR(?:OR)?|FATAL|PANIC|CRIT(?:ICAL)?|SEVERE|LOG|DETAIL|HINT|NOTE|OK|FAIL(?:ED)?"
    r"|PASS|GET|PUT|POST|DELETE|HEAD|PATCH|PID|STATUS|CODE|SQLSTATE|CPU|HTTPS?|TLS|SSL|ID|ERR?_\w+"
    r"|\w+_(?:ERROR|EXCEPTION|FAILED|STATUS|ID)"
)
_CONNECTION = re.compile(r"(?i)(?:dsn|conn(?:ection)?_?str(?:ing)?|(?:database|db)_?ur[il])$")
_NAMED = re.compile(r"""(?<![\w.-])-{0,2}+([A-Za-z_][\w.-]*+)(\\?["']|\])?([ \t]?=>?[ \t]?|[ \t]*+:[ \t]*+)""")
_STAMP = re.compile(r"(?:\d{4}-\d\d-\d\dT[\d:.]++(?:Z|[+-]\d\d:\d\d) )?")
_DECLARATION = re.compile(r"[ \t]*+(?:\++ )?(?:(?:export|readonly|(?:declare|typeset) -\w++) )?")
_ASSIGNMENT = re.compile(r"(?:export |declare -x )?([A-Za-z_][\w.-]*+)=")
_QUOTE = re.compile(r"""(?:\$|b)?(\\?["']|`)""")
_QUOTED = {
    '"': re.compile(r'((?>(?:[^"\\]|\\.?)*))(")?'),
    "'": re.compile(r"""((?>(?:'\\''|'"'++"'|'"'++"(?=$)|''|\\'(?=[^']*+')|[^'])*))(')?"""),
    "`": re.compile(r"([^`]*+)(`)?"),
    '\\"': re.compile(r'((?>(?:\\\\\\"|\\\\|(?!\\").)*))(\\")?'),
    "\\'": re.compile(r"((?>(?:(?!\\').)*))(\\')?"),
}
_NEXT_PAIR = re.compile(r"""[,;]?[ \t]++[\w.-]++=|",|"\}|$""")
_WORD = re.compile(r"""[^\s"]*+""")
_PAIRS = re.compile(r"""[^\s"]*+(?>(?:[ \t]++(?:[\w.-]++ )?[\w.-]++=[^\s"]*+)*)""")
_COMPLAINT = re.compile(
    r"(?i)(?:(?:parameter |variable |is |was )?(?:not |un)(?:set|found|defined|bound|provided)|must be|parameter null"
    r"|(?:is )?(?:required|missing|empty|invalid)|no such)(?![^\s.,:;!)])|(?:<nil>|null|None|undefined)$"
)
_BLOCK = re.compile(r"[|>][+\d-]{0,2}")
_LOG_LINE = re.compile(
    r"\[?(?:\d{4}[-/]\d\d[-/]\d\d|\d\d:\d\d:\d\d|[IWEF]\d{4} |(?:level|lvl|time|ts)=|Traceback |Caused by"
    r"|(?i:info|warn(?:ing)?|error|debug|fatal|panic)\b|[\w.$]{0,200}(?:Error|Exception)\b)"
)
# What is no sentence of a log: an indented line, a bracket, or one word that is not plain English.
_DATA_LINE = re.compile(r"[ \t]++\S.*|-----[A-Z ]++-----|(?![A-Za-z][a-z]{0,14}[.:!]{0,3}$)\S++")


@dataclass
class Variables:
    """What is known of a pod's environment."""

    secret: set[str] = field(default_factory=set)  # a Secret feeds these
    unread: set[str] = field(default_factory=set)  # those of them whose values are not known
    plain: set[str] = field(default_factory=set)  # the pod's spec or a ConfigMap gives these
    prefixes: set[str] = field(default_factory=set)  # of each Secret in `envFrom` whose keys are not known

    def is_unaccounted(self, name: str) -> bool:
        """Return whether the variable may come from a Secret whose keys are not known."""
        return name.startswith(tuple(self.prefixes)) and name not in self.plain and not _STANDARD.fullmatch(name)


class VariableMasker:
    def __init__(self, variables: Variables, hide: Callable[[str], str]) -> None:
        self._variables, self._hide = variables, hide
        self._spellings = {_spelling(name) for name in variables.secret}
        self._plain_spellings = {_spelling(name) for name in variables.plain}

    def lines(self, lines: Iterable[str], is_dump: bool = False) -> Iterator[str]:
        """Yield each line masked, with any timestamp. `is_dump` says that all of them are `env`'s output."""
        if not (self._spellings or self._variables.prefixes):
            yield from lines
            return
        source = iter(lines)
        ahead: list[str] = []  # lines that were read to see where a value ends
        in_dump = False  # the line above was a variable too
        while (whole := ahead.pop(0) if ahead else next(source, None)) is not None:
            stamp, line = _split(whole)
            masked, opening = self._line(line, in_dump or is_dump)
            yield stamp + masked
            if opening:
                ahead += islice(source, MAX_VALUE_LINES - len(ahead))
                rest = self._rest_of_value(line, opening, (_split(each)[1] for each in ahead), in_dump, is_dump)
                yield from (_split(each)[0] + hidden for each, hidden in zip(ahead, rest, strict=False))
                del ahead[: len(rest)]
            in_dump = bool(_ASSIGNMENT.match(line, _end(_DECLARATION, line)))

    def is_secret(self, name: str) -> bool:
        """Return whether it is a secret variable's name, in any case, with or without its underscores."""
        return (name in self._variables.secret or name not in self._variables.plain) and (
            _spelling(name) in self._spellings or _spelling(name.rpartition(".")[2]) in self._spellings
        )

    def _line(self, line: str, in_dump: bool) -> tuple[str, str]:
        """Return the line masked, and what opens a value that may go on below: a quote, `|` or `=`."""
        if "\0" in line:  # /proc/1/environ
            parts = [self._line(part, True) for part in line.split("\0")]
            return "\0".join(part for part, _ in parts), parts[-1][1]
        if "=" not in line and ":" not in line:
            return line, ""
        spans: list[Span] = []
        position, opening, first = 0, "", _end(_DECLARATION, line)
        while named := _NAMED.search(line, position):
            position = named.end()
            if self._masks(line, named, named.start() == first, in_dump):
                start, position, opening = _value(line, named, named.start() == first, self._is_exact(named[1]))
                if (
                    not self._variables.unread
                    and (known := MARKER.match(line, start))
                    and _ends_word(line, known.end())
                ):
                    position, opening = known.end(), ""  # all of it was found by value
                spans.append((start, position))
        if "value" in line.lower() and "{" in line:  # [{"name": "DSN", "value": "..."}]
            spans += secret_spans(line, lambda name: self.is_secret(name) or self._is_unknown_variable(name))
        return replace_spans(line, spans, self._hide), opening

    def _is_exact(self, name: str) -> bool:
        return name in self._variables.secret or name.isupper()

    def _is_unknown_variable(self, name: str) -> bool:
        return name.isupper() and len(name) > 1 and self._variables.is_unaccounted(name)

    def _masks(self, line: str, named: re.Match[str], starts_line: bool, in_dump: bool) -> bool:
        name, quoted, sign = named.groups()
        following = line[named.end() : named.end() + 80]
        if sign == ":" and not quoted and (following.startswith("//") or not name.isupper() or following[:1].isdigit()):
            return False  # a URL, or a host and its port
        if ":" in sign and not quoted and _COMPLAINT.match(following):
            return False
        if self.is_secret(name):
            return True
        if not self._variables.prefixes or (following.startswith(("tcp://", "udp://")) and name.endswith("_PORT")):
            return False
        if _LOG_WORD.fullmatch(name) and not (quoted or (starts_line and sign == "=")):
            return False
        if self._is_unknown_variable(name):
            return "=" in sign or bool(quoted) or len(following.split()) == 1 or "_" in name or following[:1] in "\"'"
        if _CONNECTION.search(name):
            return _spelling(name) not in self._plain_spellings
        one_pair = starts_line and sign == "=" and not re.search(r"\s[\w.-]++=", line)
        return in_dump and one_pair and self._variables.is_unaccounted(name)

    def _rest_of_value(self, line: str, opening: str, below: Iterator[str], in_dump: bool, is_dump: bool) -> list[str]:
        """Return the lines over which a value goes on, masked."""
        if opening == "|":
            indent = len(line) - len(line.lstrip())
            taken = [*takewhile(lambda each: not each.strip() or len(each) - len(each.lstrip()) > indent, below)]
        elif opening == "=":
            taken = self._unquoted_lines(line, below, in_dump, is_dump)
        else:
            taken = []
            for each in below:
                if (quoted := _QUOTED[opening].match(each)) and quoted[2]:
                    tail = self._line(each[quoted.end(1) :], False)[0]
                    return [*map(self._hide_line, taken), self._hide_line(quoted[1]) + tail]
                taken.append(each)
            taken = [*takewhile(lambda each: not _LOG_LINE.match(each), taken)]  # it was cut before its end
        return [*map(self._hide_line, taken)]

    def _unquoted_lines(self, line: str, below: Iterator[str], in_dump: bool, is_dump: bool) -> list[str]:
        """Return the masked lines that continue an unquoted value; in `env`'s output, up to the next variable."""
        variables = self._variables
        assigned = _ASSIGNMENT.search(line.rpartition("\0")[2])
        if not assigned:
            return [*takewhile(lambda each: _DATA_LINE.fullmatch(each) and not _LOG_LINE.match(each), below)]
        name = assigned[1]
        if name in variables.secret - variables.unread:
            return []  # its lines are known, and are hidden by value
        taken: list[str] = []
        for each in below:
            if "\0" in each:
                return [*taken, each]
            following = _ASSIGNMENT.match(each)
            if following and self._starts_a_variable(following[1], each):
                if is_dump or (following[1] != name and (in_dump or _ASSIGNMENT.match(next(below, "")))):
                    return taken
                break
            if not is_dump and _LOG_LINE.match(each):
                break
            taken.append(each)
        return taken if is_dump else [*takewhile(_DATA_LINE.fullmatch, taken)]

    def _starts_a_variable(self, name: str, line: str) -> bool:
        known = name in self._variables.secret or name in self._variables.plain or _STANDARD.fullmatch(name)
        return bool(known) or (name.isupper() and line.partition("=")[2].strip("=") != "")  # not the end of some base64

    def _hide_line(self, line: str) -> str:
        text = line.strip()
        return line.replace(text, self._hide(text), 1) if text and not MARKER.fullmatch(text) else line


def _value(line: str, named: re.Match[str], starts_line: bool, is_exact: bool) -> tuple[int, int, str]:
    """Return where the value after a name starts and ends, and what opens it if it may go on below."""
    start, assigns = named.end(), "=" in named[3]
    whole_line = starts_line and named[3] == "=" and is_exact and named.start() == 0
    if (quote := _QUOTE.match(line, start)) and (quoted := _QUOTED[quote[1]].match(line, quote.end())):
        if not quoted[2]:
            return quote.end(), len(line), quote[1]
        if not whole_line or quoted.end() == len(line) or _NEXT_PAIR.match(line, quoted.end()):
            return quote.end(), quoted.end(1), ""
    if not assigns and _BLOCK.fullmatch(line, start):
        return len(line), len(line), "|"
    if named[3].startswith("= ") and _ASSIGNMENT.match(line, start):
        return start, start, ""  # it is empty
    word = line[start : _end(_WORD, line, start)]
    if whole_line or (starts_line and not assigns and not named[2]):
        end = len(line)
    elif MARKER.match(word) or "://" in word or named[2] or not (is_exact or "=" in word or starts_line):
        end = start + len(word.rstrip(",;:}])"))
    elif "=" in word.rstrip("="):  # host=db user=app password=...
        end = _end(_PAIRS, line, start)
    else:
        end = following.start() if (following := _NEXT_PAIR.search(line, start)) else len(line)
    return start, end, "=" if end == len(line) else ""


def _ends_word(line: str, position: int) -> bool:
    return line[position : position + 1] in ("", " ")


def _spelling(name: str) -> str:
    return name.lower().replace("_", "").replace("-", "").replace(".", "")


def _split(line: str) -> tuple[str, str]:
    end = _end(_STAMP, line)
    return line[:end], line[end:]


def _end(pattern: re.Pattern[str], text: str, start: int = 0) -> int:
    return match.end() if (match := pattern.match(text, start)) else start

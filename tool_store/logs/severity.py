"""Guesses whether a log line reports an error, from its level where it has one and from its words otherwise."""

import re

_LEVEL = re.compile(
    r"""(?i:\b(?:level|lvl|severity|levelname)"?\s?[=:]\s?"?(\w+))"""
    r"|\b(TRACE|DEBUG|INFO|NOTICE|WARN|WARNING|ERR|ERROR|SEVERE|CRIT|CRITICAL|FATAL|PANIC)\b"
    r"|\[(debug|info|notice|warn|error|crit|alert|emerg)\]|^([IWEF])\d{4} "
)
# The single letters are klog's, and the numbers pino's and bunyan's.
_BAD = {"err", "error", "severe", "crit", "critical", "alert", "emerg", "fatal", "panic", "e", "f", "50", "60"}
_FINE = {"trace", "debug", "info", "information", "notice", "i", "10", "20", "30"}
_FIVE_HUNDRED = re.compile(r"5(?<=[ =:\"]5)\d\d\b")  # this and _HINT only spare most lines the slower patterns
_SERVER_ERROR = re.compile(
    r"""(?:[Ss]tatus(?:_?[Cc]ode)?"?[=: ]{1,2}"?|HTTP/[\d.]+"? """
    r"""|\b(?:GET|POST|PUT|PATCH|DELETE) \S+ (?:-> )?)5\d\d\b(?! ?[mµ]s)"""
)
_WORDS = re.compile(
    r"(?<![/\w])(?<!\b0 )(?<!\bno )(?:errors?|err|fatal|panic|traceback|fail(?:ed|ures?|ing)?|refused|denied|forbidden"
    r"|unauthorized|timed out|deadline exceeded|out of memory|oom\w*|killed|segfault|segmentation fault|cannot|can't"
    r"|could not|unable to|no such|no space left|unreachable|deadlock|caused by|econn\w+"
    r"|[\w.]{0,80}(?:error|exception))\b"
    r"""(?!"?[=:] ?(?:0\b|nil\b|null\b|false\b|none\b|""|<nil>))"""
)
_HINT = re.compile(
    r"err|fa[it]|panic|trace|refus|denied|forbid|unau|timed|dead|oom|memory|kill|seg"
    r"|can|could|un[ar]|no s|caus|econn|exc"
)


def is_error(line: str) -> bool:
    if _FIVE_HUNDRED.search(line) and _SERVER_ERROR.search(line):
        return True
    if match := _LEVEL.search(line):
        level = match[match.lastindex or 0].lower()
        if level in _BAD or level in _FINE:
            return level in _BAD
    lower = line.lower()
    return bool(_HINT.search(lower) and _WORDS.search(lower))


def error_position(line: str) -> int:
    """Return where an error line says what went wrong: at a status of 5xx, or else at its last word for a failure."""
    if status := _SERVER_ERROR.search(line):
        return status.start()
    return max((match.start() for match in _WORDS.finditer(line.lower())), default=0)


def continues(line: str) -> bool:
    """Return whether the line looks like part of the one before it, as the frames of a stack trace do."""
    return line.startswith((" ", "\t"))

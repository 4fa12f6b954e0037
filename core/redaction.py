"""Replaces secret values in text with markers.

A marker carries a keyed fingerprint, so equal values give equal markers, and diffs still work, while nobody without
the key can test a guess. `hidden:` stands for a value in the cluster; `held:` for one typed in chat (`core.vault`).
Recognising secrets in free text is best effort.
"""

import hmac
import re
from collections.abc import Callable, Iterable

HIDDEN = re.compile(r"hidden:[0-9a-f]{12}")
HELD = re.compile(r"held:[0-9a-f]{12}")
MARKER = re.compile(r"(?:hidden|held):[0-9a-f]{12}")

SHORTEST_KNOWN = 6  # masking every "1", "true" or "admin" that is also in some Secret would leave logs unreadable

_SECRET_WORD = (
    r"(?:pass(?:word|wd|phrase)|(?<![a-z])(?:pass|pwd?)|secret|token|credentials?"
    r"|(?:api|access|private|secret|signing|encryption|license|master|auth|app|account|client)[_.-]?key(?:[_-]?(?:base|data))?"
    # In an environment variable's name, the telling word need not come last.
    r"|(?-i:(?<!SORT|HASH)(?<!CACHE|LABEL)(?<!PUBLIC)(?<!ROUTING)(?<!PARTITION)_KEY|(?:PASSWORD|PASSWD|SECRET|TOKEN)_[A-Z0-9_]{1,40}+"
    r"(?<!FILE|PATH|NAME|TYPE|SIZE|MODE)(?<!URL|URI|TTL|DIR|REF)(?<!TIMEOUT|ENABLED|SECONDS)(?<!LENGTH|EXPIRY)(?<!ENDPOINT)))"
)
SECRET_NAME = re.compile(rf"(?i){_SECRET_WORD}(?:[_-]?\d+)?$")

# Text with none of these is skipped. Plain searches are ten times faster than one pattern that ignores case.
_HINTS = (
    *("pass", "pw", "secret", "token", "credential", "key", "bearer", "basic", "://", "eyj", "akia", "asia", "aiza"),
    *("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "pat_", "pat-", "xox", "xapp", "sk_", "sk-", "auth", "cookie:", "@tcp("),
    *("mysql", "mariadb", "redis-cli", "curl ", "sig=", "signature="),
)
_NOT_SECRET = re.compile(
    r"(?i)(?:true|false|null|none|nil|yes|no|\*+|<\w+>|\$[({]?\w+[)}]?|[|>][+-]?|\(?(?:nil|empty)\)?"
    r"|\d{1,3}|(?-i:EOF)|expired|invalid|missing|required|authentication"
    r"|/(?:app|etc|home|mnt|opt|run|secrets?|srv|usr|var)(?:/[\w./-]*)?)$"
)
_SHAPES = [
    re.compile(pattern)
    for pattern in (
        r"(?s)(-----BEGIN [A-Z ]{0,30}PRIVATE KEY-----.*?(?:-----END [A-Z ]{0,30}PRIVATE KEY-----|\Z))",
        r"(?<![\w-])(eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)",
        r"\b(A[KS]IA[0-9A-Z]{16}|AIza[\w-]{35}|gh[pousr]_\w{30,}|github_pat_\w{30,}|glpat-[\w-]{20,})",
        r"\b((?:xox[abeprs]|xapp)-[\w-]{10,}|sk_(?:live|test)_\w{16,}|sk-(?=[\w-]{0,99}[A-Z])[\w-]{20,})",
        r"://hooks\.slack\.com/services/([\w/]+)",
        r"://[^\s/:@]{0,200}:([^\s/]{1,200})@",
        r"\b(?:[Bb]earer|Basic) +(?=[a-z]*[A-Z0-9])([\w.~+/=-]{12,})",
        r"(?i)\bauthorization: *+(?:token|apikey|splunk) +([\w.~+/=-]{8,})",
        r"(?i)\bcookie: *+([\w.-]++=[^\n\"']+)",
        r"://([A-Za-z0-9]{24,200})@",
        r"\w:([^\s:@]{1,200})@tcp\(",
        r"(?i)[?&](?:sig|x-amz-signature|x-goog-signature)=([\w%+/=-]{16,})",
        r"(?i)<(?:password|secret|token|apikey)>([^<]{1,4000})</",
        r"\"auth\\?\": ?\\?\"([A-Za-z0-9+/]{12,}=*)",
        r"\b(?:mysql|mariadb)\w{0,9} (?:[^\n]{0,200}? )?-p['\"]?([^\s'\"]+)",
        r"\bredis-cli (?:[^\n]{0,200}? )?-a ['\"]?([^\s'\"]+)",
        r"\bcurl (?:[^\n]{0,200}? )?(?:-u|--user) ['\"]?[^\s:]{1,100}:([^\s'\"]+)",
    )
]
_QUOTED = (
    r"""\\"((?:(?!\\").){1,4000})\\"|"((?:[^"\\\n]|\\.){1,4000})"|'([^'\n]{1,4000})'|[“‘]([^“”’\n]{1,4000}+)[”’]"""
)
_BARE = r"""([^\s"'“‘`{\[\\](?:[^\s"'`]*[^\s"'`,;}\]\\])?)"""
_ASSIGNMENTS = [
    re.compile(rf"(?i){_SECRET_WORD}(?:[_-]?\d+)?{separator}(?:{_QUOTED}|{_BARE})")
    for separator in (
        r"""\\?["'”’]?[ \t]?=>?(?:[ \t](?!\S+=))?""",
        # "token: expired at noon" is prose, and "secret:kube-system:x" is a name.
        r"""(?:\\?["'”’]:[ \t]*+|:[ \t]++)(?!(?-i:[A-Z]?[a-z.]+):?[ \t]+[^\s#])""",
    )
] + [re.compile(rf"(?i)(?<!\S)--(?:[a-z]+-){{0,3}}{_SECRET_WORD} +(?!-)(?:{_QUOTED}|{_BARE})")]


def names_a_secret(name: str, value: str) -> bool:
    """Whether a setting called `name` is a credential, rather than a flag or a reference to one."""
    return bool(value and SECRET_NAME.search(name) and not _NOT_SECRET.match(value) and not MARKER.search(value))


def replace_secrets(text: str, marker_for: Callable[[str], str]) -> str:
    """Replaces whatever looks like a credential with `marker_for(it)`."""
    if not any(map(text.casefold().__contains__, _HINTS)):
        return text

    def replace(match: re.Match[str]) -> str:
        group = match.lastindex or 0
        value = match[group]
        if _NOT_SECRET.match(value) or MARKER.search(value):
            return match[0]
        start, end = match.span(group)
        return match.string[match.start() : start] + marker_for(value) + match.string[end : match.end()]

    for pattern in (_SHAPES[0], *_ASSIGNMENTS, *_SHAPES[1:]):
        text = pattern.sub(replace, text)
    return text


class Redactor:
    def __init__(self, key: bytes, known: Iterable[str] = ()) -> None:
        self._key = key
        self._known = sorted({value for value in known if len(value) >= SHORTEST_KNOWN}, key=len, reverse=True)

    def knowing(self, values: Iterable[str]) -> "Redactor":
        """A redactor that also hides these values, and each of their lines, wherever they appear."""
        pieces = [piece.strip() for value in values for piece in (value, *value.splitlines())]
        return Redactor(self._key, [*self._known, *pieces]) if pieces else self

    def fingerprint(self, value: str | bytes) -> str:
        content = value.encode(errors="replace") if isinstance(value, str) else value
        return hmac.digest(self._key, content, "sha256").hex()[:12]

    def hide(self, value: str | bytes) -> str:
        return f"hidden:{self.fingerprint(value)}"

    def text(self, text: str) -> str:
        for value in self._known:
            if value in text:
                text = text.replace(value, self.hide(value))
        return replace_secrets(text, self.hide)

"""Tells from a setting's name whether its value is a credential."""

import re
from functools import lru_cache

HIDDEN = re.compile(r"hidden:[0-9a-f]{12}")
HELD = re.compile(r"held:[0-9a-f]{12}")
MARKER = re.compile(r"(?:hidden|held):[0-9a-f]{12}")

SECRET_WORD = (
    r"(?:pass(?:word|wd|phrase)|(?<![a-z])(?:pass|pwd?)|secret|token|credentials?"
    r"|(?:api|access|private|secret|signing|encryption|license|master|auth|app|account|client)[_.-]?key(?:[_-]?(?:base|data))?"
    # In an environment variable's name, the telling word need not come last.
    r"|(?-i:(?<!SORT|HASH)(?<!CACHE|LABEL)(?<!PUBLIC)(?<!ROUTING)(?<!PARTITION)_KEY|(?:PASSWORD|PASSWD|SECRET|TOKEN)_[A-Z0-9_]{1,40}+"
    r"(?<!FILE|PATH|NAME|TYPE|SIZE|MODE)(?<!URL|URI|TTL|DIR|REF)(?<!TIMEOUT|ENABLED|SECONDS)(?<!LENGTH|EXPIRY)(?<!ENDPOINT)))"
)
SECRET_NAME = re.compile(rf"(?i){SECRET_WORD}(?:[_-]?\d+)?$")

NOT_SECRET = re.compile(
    r"(?i)(?:true|false|null|none|nil|yes|no|\*+|<\w+>|\$[({]?\w+[)}]?|[|>][+-]?|\(?(?:nil|empty)\)?"
    r"|\d{1,3}|(?-i:EOF)|expired|invalid|missing|required|authentication"
    r"|=+|/|/(?:app|etc|home|mnt|opt|run|secrets?|srv|usr|var)(?:/[\w./-]*)?)$"
)
# Names that are looked for only where a parser has found a whole name, and not in the middle of prose.
_SETTING_NAME = re.compile(
    r"(?:(?<=[a-z0-9])(?<!\b[Bb]y)(?<![a-z]By)(?<!First|first|Multi|multi)(?<!Second|second|Single|single|Render|render)"
    r"(?:Pass|Pwd?)"
    r"|(?i:(?:require|db|admin|root|user|smtp|mail|redis|mysql|pg|sql|ldap|bind|store|key|ssh|ftp)(?:pass|pwd?)"
    r"|(?:master|redis_?)auth|passcode|passwords|(?:api|auth|access)[_.-]?(?:keys|tokens)))(?:[_-]?\d+)?$"
)
_DIRECTIVE = re.compile(r"(?i)(?:proxy|fastcgi|uwsgi|scgi|grpc|memcached)[_-]?pass$")  # where a proxy sends requests
_REFERENCE = re.compile(r"^secret$|/.*(?i:secret)$|existing.*(?i:secret)$|(?i:pullsecret|tlssecret)$")
_MAX_NAME = 320


def names_a_secret(name: str, value: str) -> bool:
    """Return whether a setting called `name` is a credential, rather than a flag or a reference to one."""
    return bool(value and SECRET_NAME.search(name) and not NOT_SECRET.match(value) and not MARKER.search(value))


@lru_cache(maxsize=4096)
def is_secret_setting(name: str) -> bool:
    """Return whether a field, key or variable holds a credential. `existingSecret: db` only names one."""
    name = name[-_MAX_NAME:]
    named = SECRET_NAME.search(name) or _SETTING_NAME.search(name)
    return bool(named) and not _REFERENCE.search(name) and not _DIRECTIVE.search(name)


def could_be_secret(value: str) -> bool:
    """Return false for an empty value, a flag, a placeholder, a path, and what is masked already."""
    return bool(value) and not NOT_SECRET.match(value) and not MARKER.search(value)

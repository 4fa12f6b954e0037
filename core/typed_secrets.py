"""Finds the secret values in a message, before it is stored.

This works on the text rather than on a parsed command, because a message that does not parse must not keep its secrets
either. Masking too much is cheap: the writer puts every held value back exactly as it was typed.
"""

import itertools
import json
import re
import textwrap
from collections.abc import Callable

from core.errors import Refusal
from core.redaction import MARKER, SECRET_NAME, names_a_secret, replace_secrets
from core.yaml_text import YamlError, load_documents

Hold = Callable[[str], str]

MOST_VALUES = 1000

_STRAIGHT = str.maketrans("“”‘’", "\"\"''")
_ABOUT_A_SECRET = re.compile(
    r"""(?i)kind\\?["'”]?\s*:\s*\\?["'“]?Secret\b|\bstringData\b|\bsecrets? +generic\b"""
    r"|\b(?:create|patch|edit)\b[^\n]{0,200}\bsecrets?\b"
)
_SHELL_WORD = r"""(?:"(?:[^"\\]|\\.)*"|'[^']*'|“[^“”]*+”|‘[^‘’]*+’|\\.|(?!;(?:\s|$))[^\s`])+"""
_QUOTING = re.compile(r""""((?:[^"\\]|\\.)*)"|'([^']*)'|\\(.)""", re.DOTALL)
_COMMAND = re.compile(r"(?<![^\s`])(?:kubectl|k|create secret|set env) (?:\\[ \t]*\n|.)*")
_ARGUMENT = re.compile(rf"(?<!\S)((?:--|[—–])docker-password(?>(?:\s|\\\s)+))?({_SHELL_WORD})")
_ASSIGNMENT = re.compile(r"((?:--env=|--from-literal=|[—–])?([\w.-]++)=)(.+)")
_UNESCAPED_DOLLAR = re.compile(r"""["“]?(?:[^'‘\\$]*=["“]?)?\$""")
_VARIABLE = re.compile(r"\$[A-Z_]{2,}+[0-9]?|\$\{\w++\}")
_LITERAL = re.compile(rf"(from-literal[= ]+)({_SHELL_WORD})")
_SCALAR = r""""(?:[^"\\]|\\.)*"|'(?:[^']|'')*'|“[^“”]*+”"""
_FLOW_DATA = re.compile(rf"""(\b(?:stringData|data)\\?["'”]?\s*:\s*\{{)((?>(?:{_SCALAR}|[^}}])*))""")
_FLOW_ENTRY = re.compile(rf"""(?<![^\s,])((?:{_SCALAR}|[^\s:,]++)\s*:\s*)(\\"(?:(?!\\").)*\\"|{_SCALAR}|[^,\n]+)""")
_PATCH_VALUE = re.compile(rf"""(["“]value["”]\s*:\s*)({_SCALAR})""")
_PATCH_MAPPING = re.compile(rf"""(["“]value["”]\s*:\s*\{{)((?>(?:{_SCALAR}|[^}}])*))""")
_DATA_KEY = r"""["']?(?i:stringData|data)["']?:[ \t]*+(?:#.*)?\n"""
_BLOCK_DATA = re.compile(rf"(?m)^([ \t]*+){_DATA_KEY}((?:(?:\1[ \t]|[ \t]*+#).*(?:\n|\Z)|[ \t]*\n)+)")
_ITEM_DATA = re.compile(rf"(?m)^([ \t]*+)- {_DATA_KEY}((?:\1   .*(?:\n|\Z)|[ \t]*\n)+)")
# Chat clients eat indentation, and a manifest that no longer parses must not keep its values either.
_FLAT_DATA = re.compile(
    rf"(?m)^({_DATA_KEY})((?:(?!(?:kind|apiVersion|metadata|type|immutable|stringData|data):)[\w.-]++: .*\n?)+)"
)
_BLOCK_ENTRY = re.compile(r"(?m)^([ \t]++)([^\s#][^:\n]*):(.*(?:\n(?:\1[ \t].*|[ \t]*(?=\n)))*)")
_ENV = re.compile(
    rf"""(\bname["”]?:\s*["'“]?([\w.-]+)["'”]?(?:,\s*+|[ \t]*\n\s*+)["“]?value["”]?:[ \t]*)({_SCALAR}|[^\s|>][^\n]*)"""
)
_ENV_VALUE_FIRST = re.compile(
    rf"""(?:\{{|- )\s*+["“]?value["”]?:[ \t]*+({_SCALAR}|[^\s,]{{1,4000}}+)[,\s]++["“]?name["”]?:\s*+["'“]?([\w.-]++)"""
)
_ENV_BLOCK = re.compile(r"""(?m)\bname: *+["']?([\w.-]++)["']?[ \t]*+\n( ++)(value: *[|>].*(?:\n\2 .*)+)""")
_PLAIN_CHANGE = re.compile(
    r"(?i)^(?=.*\bsecret\b)(?=.*\b(?:create|make|add|set|put|update|change|rotate)\b)(?!.*\b(?:label|annotat))"
)
_PLAIN_VALUE = re.compile(rf"((?<!\S)\w[\w.-]*+=|\bvalue (?:of )?|\bto )({_SHELL_WORD})")
_SPOKEN = re.compile(rf"(?<![\w.-])([\w.-]++)((?: (?:for|of) [\w./-]{{1,60}})? (?:to|is|as) )({_SHELL_WORD})")
_ORDINARY_WORD = re.compile(r"[A-Za-z][a-z'’-]*[.,?!:]*")


def mask_typed(text: str, hold: Hold, most: int = MOST_VALUES) -> str:
    """`text` with each secret value replaced by `hold(value)`. Line numbers stay as they were."""
    text, hold = text.replace("\r\n", "\n"), _bounded(hold, most)
    if "\n" not in text and " -" not in text and _PLAIN_CHANGE.match(text):
        text = _PLAIN_VALUE.sub(lambda match: _mask_plain(match, hold), text)
    documents = re.split(r"(?m)^(?=---)", text)
    text = "".join(_mask_secret(part, hold) if _ABOUT_A_SECRET.search(part) else part for part in documents)
    text = _COMMAND.sub(lambda match: _mask_command(match[0], hold), text)
    text = _ENV.sub(lambda match: _mask_env(match, hold), text)
    text = _ENV_VALUE_FIRST.sub(lambda match: _mask_value_first(match, hold), text)
    text = _ENV_BLOCK.sub(lambda match: _mask_env_block(match, hold), text)
    text = _SPOKEN.sub(lambda match: _mask_spoken(match, hold), text)
    return replace_secrets(text, hold)


def _bounded(hold: Hold, most: int) -> Hold:
    counter = itertools.count(1)

    def bounded(value: str) -> str:
        if next(counter) > most:
            raise Refusal(f"That message holds more than {most:,} secret values; send it in smaller parts.")
        return hold(value)

    return bounded


def _mask_plain(match: re.Match[str], hold: Hold) -> str:
    """ "add user=bob to secret db" and "set its key url to x7Kq2", but not the name in "to db" or "to secret/db"."""
    word = match[2].rstrip(",")
    if match[1] == "to " and re.fullmatch(r"[a-z][a-z/-]*[.,?!]*", word):
        return match[0]
    return match[1] + hold(_unquote(word)) + match[2][len(word) :]


def _mask_command(line: str, hold: Hold) -> str:
    """Holds what a shell would make of an argument. What follows `--` is code, which an approver has to see."""
    pieces, position = [], 0
    for match in _ARGUMENT.finditer(line):
        flag, word = match[1] or "", match[2]
        if word in ("--", "—", "–"):
            break
        found = _ASSIGNMENT.fullmatch("docker-password=" * bool(flag) + _unquote(word))
        if not found or MARKER.search(word):
            continue
        lead, name, value = found.groups()
        if name.endswith("docker-password"):  # it goes inside a JSON string, where the writer puts it back as it is
            value = json.dumps(value, ensure_ascii=False)[1:-1]
        elif found[0] == word or not names_a_secret(name, value):
            continue
        pieces += [line[position : match.start()], flag or lead, _held_argument(word, value, hold)]
        position = match.end()
    return "".join(pieces) + line[position:]


def _held_argument(word: str, value: str, hold: Hold) -> str:
    """What a shell would fill in stays recognisable, to be refused. Held whole, it would become the value, unseen."""
    if not _UNESCAPED_DOLLAR.match(word):
        return hold(value)
    if value.startswith("$("):
        return f"$({hold(value[2:])})"
    return value if _VARIABLE.fullmatch(value) else hold(value)


def _mask_value_first(match: re.Match[str], hold: Hold) -> str:
    return match[0].replace(match[1], _mask_scalar(match[1], hold), 1) if SECRET_NAME.search(match[2]) else match[0]


def _mask_env_block(match: re.Match[str], hold: Hold) -> str:
    if not SECRET_NAME.search(match[1]):
        return match[0]
    return match[0].removesuffix(match[2] + match[3]) + _mask_block(match[2] + match[3], hold)


def _mask_block(text: str, hold: Hold) -> str:
    def entry(match: re.Match[str]) -> str:
        if not match[3].strip() or MARKER.fullmatch(match[3].strip()):
            return match[0]
        parsed = _parse(textwrap.dedent(match[0]) + "\n")
        found = next(iter(parsed.values())) if isinstance(parsed, dict) else match[3].strip()
        if found is None or found == "":
            return match[0]
        typed = found if isinstance(found, str) else match[3].strip()
        return f"{match[1]}{match[2]}: {hold(typed)}" + "\n" * match[3].count("\n")

    return _BLOCK_ENTRY.sub(entry, text)


def _mask_secret(text: str, hold: Hold) -> str:
    def literal(match: re.Match[str]) -> str:
        key, equals, value = _unquote(match[2]).partition("=")
        return f"{match[1]}{key}={_held_argument(match[2], value, hold)}" if equals and value else match[0]

    def value(match: re.Match[str]) -> str:
        return match[1] + _mask_scalar(match[2], hold)

    text = _LITERAL.sub(literal, text)
    text = _PATCH_VALUE.sub(value, text) if "/data/" in text or "/stringData/" in text else text
    whole_field = re.search(r"/(?:data|stringData)[\"”]", text)
    for pattern in (_FLOW_DATA, _PATCH_MAPPING) if whole_field else (_FLOW_DATA,):
        text = pattern.sub(lambda match: match[1] + _FLOW_ENTRY.sub(value, match[2]), text)
    for pattern in (_BLOCK_DATA, _ITEM_DATA):
        text = pattern.sub(lambda match: match[0].removesuffix(match[2]) + _mask_block(match[2], hold), text)
    return _FLAT_DATA.sub(lambda match: match[1] + _FLOW_ENTRY.sub(value, match[2]), text)


def _mask_env(match: re.Match[str], hold: Hold) -> str:
    if not SECRET_NAME.search(match[2]):
        return match[0]
    typed, rest = match[3], ""
    if "," in match[1] and typed[0] not in "\"'“":  # a bare value inside {name: ..., value: ...}
        typed = re.split(r"[,}]", typed)[0]
        rest = match[3][len(typed) :]
    return match[1] + _mask_scalar(typed, hold) + rest


def _mask_spoken(match: re.Match[str], hold: Hold) -> str:
    """ "set DB_PASSWORD to swordfish" and "the token is x7Kq2", but not "the token is expired"."""
    named = match[1].isupper() and match[2] == " to "
    if not SECRET_NAME.search(match[1]) or match[1] == "secret" or (_ORDINARY_WORD.fullmatch(match[3]) and not named):
        return match[0]
    return match[1] + match[2] + hold(_unquote(match[3]))


def _mask_scalar(typed: str, hold: Hold) -> str:
    if MARKER.search(typed) or typed.strip() in ("null", '""', "''"):
        return typed
    if typed.startswith('\\"'):
        return f'\\"{hold(typed[2:-2])}\\"'
    parsed = _parse(typed.translate(_STRAIGHT) if typed.startswith("“") else typed)
    marker = hold(parsed if isinstance(parsed, str) else typed.strip())
    return f'"{marker}"' if typed.startswith(('"', "“")) else marker


def _parse(text: str) -> object:
    try:
        return next(iter(load_documents(text)), None)
    except YamlError:
        return None


def _unquote(word: str) -> str:
    def bare(match: re.Match[str]) -> str:
        return re.sub(r'\\([$`"\\])', r"\1", match[1]) if match[1] else match[2] or match[3] or ""

    return _QUOTING.sub(bare, word.translate(_STRAIGHT))

"""Finds the secret values in a message, before it is stored.

This works on the text rather than on a parsed command, because a message that does not parse must not keep its secrets
either. Masking too much is cheap: the writer puts every held value back exactly as it was typed.
"""

import itertools
import json
import re
from collections.abc import Callable, Collection
from contextlib import suppress

from core.errors import Refusal
from core.redaction import MARKER, SECRET_NAME, names_a_secret, replace_secrets
from core.yaml_text import YamlError, load_documents

Hold = Callable[[str], str]

MAX_VALUES = 1000

_STRAIGHT = str.maketrans("“”‘’", "\"\"''")
_ABOUT_A_SECRET = re.compile(
    r"""(?i)kind\\?["'”]?\s*:\s*\\?["'“]?Secret\b|\bstringData\b|\bsecrets? +generic\b"""
    r"|\b(?:create|patch|edit)\b[^\n]{0,200}\bsecrets?\b"
)
_SHELL_WORD = r"""(?:"(?:[^"\\]|\\.)*"|'[^']*'|“[^“”]*+”|‘[^‘’]*+’|\\.|(?!;(?:\s|$))[^\s`])+"""
_QUOTING = re.compile(r""""((?:[^"\\]|\\.)*)"|'([^']*)'|\\(.)|([“”][^“”]*+[“”]|[‘’][^‘’]*+[‘’])""", re.DOTALL)
_COMMAND = re.compile(r"(?<![^\s`])(?:kubectl|k|create secret|set env) (?:\\[ \t]*\n|.)*")
_ARGUMENT = re.compile(rf"(?<!\S)((?:--|[—–])docker-password(?>(?:\s|\\\s)+))?({_SHELL_WORD})")
_ASSIGNMENT = re.compile(r"((?:--env=|--from-literal=|[—–])?([\w.-]++)=)(.+)")
_UNESCAPED_DOLLAR = re.compile(r"""["“]?(?:[^'‘\\$]*=["“]?)?\$""")
_VARIABLE = re.compile(r"\$[A-Z_]{2,}+[0-9]?|\$\{\w++\}")
_LITERAL = re.compile(rf"(from-literal[= ]+)({_SHELL_WORD})")
_CURLY = r"[“”][^“”]*+[“”]|‘[^‘’]*+’"
_SCALAR = rf""""(?:[^"\\]|\\.)*"|'(?:[^']|'')*'|{_CURLY}"""
_GAP = r"[ \t\xa0]"
_ANCHOR = rf"(?:&[\w-]++{_GAP}*+)?"
_FLOW_DATA = re.compile(rf"""(\b(?:stringData|data)\\?["'”]?\s*:\s*{_ANCHOR}\{{)((?>(?:{_SCALAR}|[^}}])*))""")
_FLOW_ENTRY = re.compile(rf"""(?<![^\s,])((?:{_SCALAR}|[^\s:,]++)\s*:\s*)(\\"(?:(?!\\").)*\\"|{_SCALAR}|[^,\n]+)""")
_PATCH_VALUE = re.compile(rf"""(["“]value["”]\s*:\s*)({_SCALAR})""")
_PATCH_MAPPING = re.compile(rf"""(["“]value["”]\s*:\s*\{{)((?>(?:{_SCALAR}|[^}}])*))""")
_DATA_KEY = rf"""["'“]?(?i:stringData|data)["'”]?:{_GAP}*+{_ANCHOR}(?:#.*)?\n"""
_BLOCK_DATA = re.compile(
    rf"(?m)^({_GAP}*+){_DATA_KEY}((?:(?:[\u200b\u2060\ufeff]?\1{_GAP}|{_GAP}*+#).*(?:\n|\Z)|{_GAP}*\n)+)"
)
_ITEM_DATA = re.compile(rf"(?m)^({_GAP}*+)-{_GAP}{_DATA_KEY}((?:\1{_GAP}{{3}}.*(?:\n|\Z)|{_GAP}*\n)+)")
# Chat clients eat indentation, and a manifest that no longer parses must not keep its values either.
_FLAT_DATA = re.compile(
    rf"(?m)^({_DATA_KEY})((?:(?!(?:kind|apiVersion|metadata|type|immutable|stringData|data):)[\w.-]++: .*\n?)+)"
)
_BLOCK_ENTRY = re.compile(
    rf"(?m)^[\u200b\u2060\ufeff]?({_GAP}++)([^\s#][^:\n]*):(.*(?:\n(?:\1{_GAP}.*|{_GAP}*(?=\n)))*)"
)
_OPENS_BLOCK = re.compile(rf"[:-]{_GAP}++[|>][+\-\d]{{0,2}}{_GAP}*+(?:#.*)?$")
_ESCAPE = re.compile(r"""(\n\s*+|\\[nrt"\\/]|\\u[0-9a-fA-F]{4})""")
_ENV = re.compile(
    rf"""(\bname["”]?:\s*["'“]?([\w.-]+)["'”]?(?:,\s*+|{_GAP}*\n\s*+)["“]?value["”]?:{_GAP}*)"""
    rf"({_SCALAR}|[^\s|>][^\n]*)"
)
_ENV_VALUE_FIRST = re.compile(
    rf"""(?:\{{|- )\s*+["“]?value["”]?:[ \t]*+({_SCALAR}|[^\s,]{{1,4000}}+)[,\s]++["“]?name["”]?:\s*+["'“]?([\w.-]++)"""
)
_ENV_BLOCK = re.compile(
    rf"""(?m)\bname:{_GAP}*+["']?([\w.-]++)["']?{_GAP}*+\n({_GAP}++)(value:{_GAP}*[|>].*(?:\n++\2{_GAP}.*)+)"""
)
_PLAIN_CHANGE = re.compile(
    r"(?i)^(?=.*\bsecret\b)(?=.*\b(?:create|make|add|set|put|update|change|rotate)\b)(?!.*\b(?:label|annotat))"
)
_PLAIN_VALUE = re.compile(rf"((?<!\S)\w[\w.-]*+=|\bvalue (?:of )?|\bto )({_SHELL_WORD})")
_SPOKEN = re.compile(rf"(?<![\w.-])([\w.-]++)((?: (?:for|of) [\w./-]{{1,60}})? (?:to|is|as) )({_SHELL_WORD})")
_ORDINARY_WORD = re.compile(r"[A-Za-z][a-z'’-]*[.,?!:]*")


def mask_typed(text: str, hold: Hold, most: int = MAX_VALUES) -> str:
    """`text` with each secret value replaced by `hold(value)`. Line numbers stay as they were."""
    text, hold = text.replace("\r\n", "\n"), _bounded(hold, most)
    if "\n" not in text and " -" not in text and _PLAIN_CHANGE.match(text):
        text = _PLAIN_VALUE.sub(lambda match: _mask_plain(match, hold), text)
    anchors = set(re.findall(r"(?<=[\s\[{,])&([\w-]++)(?=\s)", text))
    typed, documents = text, re.split(r"(?m)^(?=---)", text)
    text = "".join(_mask_secret(part, hold, anchors) if _ABOUT_A_SECRET.search(part) else part for part in documents)
    text = _COMMAND.sub(lambda match: _mask_command(match[0], hold), text)
    text = _ENV.sub(lambda match: _mask_env(match, hold, anchors), text)
    text = _ENV_VALUE_FIRST.sub(lambda match: _mask_value_first(match, hold), text)
    text = _ENV_BLOCK.sub(lambda match: _mask_env_block(match, hold), text)
    text = _SPOKEN.sub(lambda match: _mask_spoken(match, hold), text)
    if "apiVersion" not in text and " patch " not in text:
        return replace_secrets(text, hold)
    return replace_secrets(_block_scalars_as_typed(typed, text, hold), lambda value: _hold_in_pieces(value, hold))


def _block_scalars_as_typed(typed: str, masked: str, hold: Hold) -> str:
    """Return `masked`, in which what was masked inside a block scalar is held character for character.

    A script or a file in a manifest is only text, so its quotes and comments have to come back too.
    """
    before, after = typed.split("\n"), masked.split("\n")
    opened_at: int | None = None  # the column of the key whose block scalar this line may be in
    for index, (old, new) in enumerate(zip(before, after, strict=True) if len(before) == len(after) else ()):
        indent = len(old) - len(old.lstrip())
        if opened_at is None or (old.strip() and indent <= opened_at):
            column = len(old) - len(old.lstrip(" \t\xa0-")) if ":" in old else indent
            opened_at = column if _OPENS_BLOCK.search(new) else None
        elif old != new:
            after[index] = old[:indent] + _hold_between(old[indent:], MARKER.split(new.lstrip()), hold)
    return "\n".join(after)


def _hold_between(line: str, visible: list[str], hold: Hold) -> str:
    """Return `line` with all of it held but the `visible` pieces, which are looked for in order."""
    pieces, position = [], 0
    for index, piece in enumerate(visible):
        is_last = index == len(visible) - 1 and index > 0
        start = line.rfind(piece, position) if is_last else line.find(piece, position)
        if start >= 0 and piece:
            pieces += [line[position:start] and hold(line[position:start]), piece]
            position = start + len(piece)
    return "".join(pieces) + (line[position:] and hold(line[position:]))


def _hold_in_pieces(value: str, hold: Hold) -> str:
    """Return markers for `value`, with its escapes and indented line breaks left between them for YAML to read."""
    pieces = _ESCAPE.split(value)
    pieces[::2] = [piece and hold(piece) for piece in pieces[::2]]
    return "".join(pieces)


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
        held = _held_argument(word, value, hold)
        pieces += [line[position : match.start()], flag, _in_place(word, value, held) or ("" if flag else lead) + held]
        position = match.end()
    return "".join(pieces) + line[position:]


def _in_place(word: str, value: str, held: str) -> str:
    """Return `word` with `held` for the value that it ends in and its quotes kept, or "" if the value has escapes."""
    before, found, after = word.rpartition(value) if value else ("", "", "")
    return before + held + after if found and after in ("", '"', "'") and before[-1:] != "\\" else ""


def _held_argument(word: str, value: str, hold: Hold) -> str:
    """What a shell would fill in stays recognisable, to be refused. Held whole, it would become the value, unseen."""
    if not _UNESCAPED_DOLLAR.match(word):
        return hold(value)
    if value.startswith("$("):
        return f"$({hold(value[2:].removesuffix(')'))}" + ")" * value.endswith(")")
    return value if _VARIABLE.fullmatch(value) else hold(value)


def _mask_value_first(match: re.Match[str], hold: Hold) -> str:
    return match[0].replace(match[1], _mask_scalar(match[1], hold), 1) if SECRET_NAME.search(match[2]) else match[0]


def _mask_env_block(match: re.Match[str], hold: Hold) -> str:
    if not SECRET_NAME.search(match[1]):
        return match[0]
    return match[0].removesuffix(match[2] + match[3]) + _mask_block(match[2] + match[3], hold)


def _mask_block(text: str, hold: Hold, anchors: Collection[str] = ()) -> str:
    def entry(match: re.Match[str]) -> str:
        typed = match[3].strip()
        if not typed or MARKER.search(typed) or _is_alias(typed, anchors):
            return match[0]
        key = match[0].removesuffix(match[3]) + (match[3][0] if match[3][0] == "\xa0" else " ")
        if match[2] == "<<" and "\n" in typed and not typed.startswith(("{", "[")):
            return match[0].removesuffix(match[3]) + _mask_block(match[3], hold, anchors)
        if match[2] == "<<":
            flow = re.sub(r"(?<=\{)[^}]*+", lambda inside: _mask_entries(inside[0], hold), match[3])
            return match[0].removesuffix(match[3]) + flow
        masked = _mask_scalar(_without_margin(match[3].lstrip(" \t\xa0"), match[1]), hold)
        return key + masked + "\n" * (match[3].count("\n") - masked.count("\n"))

    return _BLOCK_ENTRY.sub(entry, text)


def _mask_entries(text: str, hold: Hold) -> str:
    return _FLOW_ENTRY.sub(lambda match: match[1] + _mask_scalar(match[2], hold), text)


def _without_margin(value: str, margin: str) -> str:
    """Return a value of several lines as it would stand under a key at the left edge, indented with spaces."""
    first, *rest = (line.removeprefix(margin) for line in value.split("\n"))
    indent = next((line.removesuffix(line.lstrip()) for line in rest if line.strip()), "")
    lines = (" " * len(indent) + line.removeprefix(indent) if line.startswith(indent) else line for line in rest)
    return "\n".join([first, *lines])


def _is_alias(typed: str, anchors: Collection[str]) -> bool:
    """Return whether the value is `*name` for a `&name` in the document, rather than a secret with a star."""
    alias = re.fullmatch(r"\*([\w-]++)(?:\s++#.*)?\s*+", typed)
    return bool(alias and alias[1] in anchors)


def _mask_secret(text: str, hold: Hold, anchors: Collection[str]) -> str:
    def literal(match: re.Match[str]) -> str:
        key, equals, value = _unquote(match[2]).partition("=")
        if not (equals and value):
            return match[0]
        held = _held_argument(match[2], value, hold)
        return match[1] + (_in_place(match[2], value, held) or f"{key}={held}")

    def value(match: re.Match[str]) -> str:
        if _is_alias(match[2], anchors):
            return match[0]
        return match[1] + _mask_scalar(match[2], hold, curled_key="”" in match[1])

    text = _LITERAL.sub(literal, text)
    text = _PATCH_VALUE.sub(value, text) if "/data/" in text or "/stringData/" in text else text
    whole_field = re.search(r"/(?:data|stringData)[\"”]", text)
    for pattern in (_FLOW_DATA, _PATCH_MAPPING) if whole_field else (_FLOW_DATA,):
        text = pattern.sub(lambda match: match[1] + _FLOW_ENTRY.sub(value, match[2]), text)
    for pattern in (_BLOCK_DATA, _ITEM_DATA):
        text = pattern.sub(lambda match: match[0].removesuffix(match[2]) + _mask_block(match[2], hold, anchors), text)
    return _FLAT_DATA.sub(lambda match: match[1] + _FLOW_ENTRY.sub(value, match[2]), text)


def _mask_env(match: re.Match[str], hold: Hold, anchors: Collection[str]) -> str:
    if not SECRET_NAME.search(match[2]):
        return match[0]
    typed, rest = match[3], ""
    if "," in match[1] and typed[0] not in "\"'“":  # a bare value inside {name: ..., value: ...}
        typed = re.split(r"[,}]", typed)[0]
        rest = match[3][len(typed) :]
    return match[0] if _is_alias(typed, anchors) else match[1] + _mask_scalar(typed, hold) + rest


def _mask_spoken(match: re.Match[str], hold: Hold) -> str:
    """ "set DB_PASSWORD to swordfish" and "the token is x7Kq2", but not "the token is expired"."""
    named = match[1].isupper() and match[2] == " to "
    if not SECRET_NAME.search(match[1]) or match[1] == "secret" or (_ORDINARY_WORD.fullmatch(match[3]) and not named):
        return match[0]
    value = _unquote(match[3])
    held = hold(value)
    return match[1] + match[2] + (_in_place(match[3], value, held) or held)


def _mask_scalar(typed: str, hold: Hold, curled_key: bool = False) -> str:
    """Return a marker for the value that YAML reads in `typed`. One that is not text is held as it was typed."""
    bare = re.sub(r"(?:^|(?<=\s))#.*", "", typed).strip()
    if MARKER.search(typed) or bare in ("", "~", "null", "Null", "NULL", '""', "''"):
        return typed if MARKER.search(typed) else bare
    if typed.startswith('\\"'):
        return f'\\"{hold(typed[2:-2])}\\"'
    if re.fullmatch(_CURLY, curly := typed.strip() if typed.strip()[-1] in "”’" else bare):
        # The quotes stay, so that the reader of the manifest decides on them, and says so.
        inside = _parse(curly.translate(_STRAIGHT)) if curled_key else None
        return curly[0] + hold(inside if isinstance(inside, str) else curly[1:-1]) + curly[-1] if curly[1:-1] else curly
    parsed = _parse(typed)
    anchor = found[0] if (found := re.match(r"&[\w-]++ ++(?=\S)", typed)) else ""
    if isinstance(parsed, str) and parsed:
        marker = hold(parsed)
    elif parsed == "" and typed[0] in "|>":
        marker = '""'
    else:
        marker = hold((typed.strip() if parsed is None else bare).removeprefix(anchor))
    return anchor + (f'"{marker}"' if typed.startswith('"') else marker)


def _parse(typed: str) -> object:
    """Return what `typed` is as the value of a key, or `None` if it is not valid."""
    for text in (f'{{"key": {typed}}}',) * typed.startswith('"') + (f"key: {typed}\n",):  # JSON has other escapes
        with suppress(YamlError):
            return load_documents(text)[0]["key"]
    return None


def _unquote(word: str) -> str:
    def bare(match: re.Match[str]) -> str:
        if match[4]:  # the client that curled these also curled the quotes inside
            return _unquote(match[4].translate(_STRAIGHT))
        return re.sub(r'\\([$`"\\])', r"\1", match[1]) if match[1] else match[2] or match[3] or ""

    return _QUOTING.sub(bare, word)

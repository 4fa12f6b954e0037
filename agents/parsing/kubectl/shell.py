"""Splits text into pipelines of words, as a shell would, without ever expanding or running anything.

`shlex` cannot do this: it knows nothing of here-documents or curly quotes, and forgets which words were quoted.
"""

import re
from dataclasses import dataclass, field

from agents.parsing.text import INVISIBLE
from core.errors import KubehandError, Refusal
from core.secret_names import names_a_secret
from core.wording import shorten

MAX_WORDS = 2000

_APOSTROPHE = r"(?<=[A-Za-z])['’](?=(?:t|s|re|ll|ve|m|d)(?:[\s,.?!]|\Z))"  # "don't" opens no quote
_QUOTED = r"""'[^']*+'|"(?>(?:[^"\\]|\\.)*)"|[‘’][^‘’]*+[‘’]|[“”][^“”]*+[“”]"""
_WORD_PART = rf"""{_QUOTED}|\\.|(?>(?:[^\s'"‘’“”\\|;&<>]|{_APOSTROPHE})+)"""
# Chat leaves spaces after the `\` that continues a line. But straight after a word, `\ ` is an escaped space.
_TOKEN = re.compile(
    r"(?P<space>(?>(?:[^\S\n]|\\[^\S\n]*+\n(?:> )?|\\\Z)+)|2>&1|2> ?/dev/null)|(?P<comment>#[^\n]*+)|(?P<newline>\n)"
    r"|(?P<end>;|&&)|(?P<pipe>\|(?!\|))"
    r"""|<<(?P<dedent>-?) *+(?P<quote>['"‘“\\]?)(?P<marker>\w++)['"’”]?"""
    rf"|(?P<word>(?>(?:(?!\\\n)(?:{_WORD_PART}))+))|(?P<other>.)",
    re.DOTALL,
)
_EXPANSION = re.compile(r"\\.|(\$\([^)\n]{0,60}\)?|\$\{?[A-Za-z_]\w*\}?|`)", re.DOTALL)
_EVIDENT = re.compile(r"\$\(.*|\$\{\w+\}|\$[A-Z_]{2,}[0-9]?")  # `pa$word` may be a password, but these are not
_VISIBLE = str.maketrans("", "", INVISIBLE)
_STRAIGHT = str.maketrans("“”‘’", "\"\"''")


class ShellWord(str):
    """A word that remembers whether any of it was quoted. Quoted words are never taken for prose."""

    quoted = False
    secret = False  # it gives a password or a value of a Secret
    curly = ""  # the word as typed, if quotes inside it were straightened


@dataclass
class Pipeline:
    stages: list[list[ShellWord]] = field(default_factory=lambda: [[]])
    stdin: str | None = None
    comment: str = ""
    problem: KubehandError | None = None  # raised only once the text is known to be meant as a command


def pipelines(text: str) -> list[Pipeline]:
    found = [Pipeline()]
    waiting: list[tuple[Pipeline, re.Match[str]]] = []  # here-documents that begin on the next line
    position = count = 0
    while (token := _TOKEN.match(text, position)) and (count := count + (not token["space"])) <= MAX_WORDS:
        position, current = token.end(), found[-1]
        if token["word"]:
            _add_word(current, token["word"])
        elif token["pipe"]:
            current.stages.append([])
        elif token["marker"]:
            waiting.append((current, token))
        elif token["comment"]:
            current.comment += token["comment"]
        elif token["other"]:
            current.problem = current.problem or _unsupported(token["other"])
        elif not token["space"]:
            while token["newline"] and waiting:
                position = _read_document(*waiting.pop(0), text, position)
            if current.stages[-1]:
                found.append(Pipeline())
    for pipeline, opening in waiting[:1]:
        _read_document(pipeline, opening, "", 0)
    if position < len(text):
        found[0].problem = Refusal(f"That is more than {MAX_WORDS:,} words of commands; use a selector.")
    return _without_empty_end(found)


def _without_empty_end(found: list[Pipeline]) -> list[Pipeline]:
    if not found[-1].stages[0] and len(found) > 1:
        last = found.pop()
        found[-1].comment += last.comment
        found[-1].problem = found[-1].problem or last.problem
    return found


def _add_word(pipeline: Pipeline, typed: str) -> None:
    stage = pipeline.stages[-1]
    typed = "".join(
        part if part[0] in "'\"‘’“”" else part.translate(_VISIBLE) for part in re.findall(_WORD_PART, typed, re.DOTALL)
    )
    if not typed or (typed in ("$", "%", "❯") and not stage):  # a prompt
        return
    pieces, curly, expanded = [], [], []
    for part in re.findall(_WORD_PART, _with_hyphens(typed), re.DOTALL):
        expanded += [part] if part[0] not in "'‘’\\" else []
        curly.append(_unquoted(part))
        if part[0] in "‘’“”":  # the client that curled these also curled the quotes inside
            part = part[0] + part[1:-1].translate(_STRAIGHT) + part[-1]
        elif part[0] == "'" and part[1:2] in ("{", "[") and '"' not in part:
            part = part.translate(_STRAIGHT)
        pieces.append(_unquoted(part))
    word = ShellWord("".join(pieces))
    word.secret = _is_secret(word, stage)
    stage.append(word)
    for part in expanded:
        _refuse_expansion(pipeline, part, word.secret)
    word.quoted = word != _with_hyphens(typed)
    word.curly = "".join(curly) if curly != pieces else ""


def _is_secret(word: str, before: list[ShellWord]) -> bool:
    flag = word.partition("=")[0] if word.startswith("-") else before[-1] if before else ""
    if "--" in before:
        return False
    if flag == "--docker-password" or (flag == "--from-literal" and "secret" in before):
        return True
    name, _, value = (word.partition("=")[2] if word.startswith("-") else word).partition("=")
    return names_a_secret(name, value)


def _unquoted(part: str) -> str:
    if part[0] in '"“”':
        return re.sub(r'\\([$`"\\])|\\\n', r"\1", part[1:-1])
    return part[1:-1] if part[0] in "'‘’" else part[1:] if part[0] == "\\" else part


def _with_hyphens(typed: str) -> str:
    """Return the word with its hyphens back. Chat clients turn `--` into a dash, and word processors `-` too."""
    if typed[0] not in "—–−":
        return typed
    rest = typed[1:].removeprefix("-")
    is_short = re.fullmatch(r"[A-Za-z](?:=.*)?|it|ti|o(?:wide|yaml|json.*|name)|[ABC]?\d+", rest)
    return ("-" if is_short else "--") + rest


def _read_document(pipeline: Pipeline, token: re.Match[str], text: str, start: int) -> int:
    """Make the here-document that begins at `start` the pipeline's input, and return the position after it."""
    end = re.compile(rf"(?m)^[ \t>]*+{token['marker']}[ \t]*+$").search(text, start)
    if end is None:
        pipeline.problem = KubehandError(f"The here-document never ends; put {token['marker']} on a line of its own.")
        return len(text)
    body = text[start : end.start()]
    if end[0].startswith(">"):  # copied from a terminal, with its prompts
        body = re.sub(r"(?m)^> ?", "", body)
    if not token["quote"]:
        _refuse_expansion(pipeline, body, literal=f"write <<'{token['marker']}'")
        body = re.sub(r"\\([$`\\])|\\\n", r"\1", body)
    pipeline.stdin = re.sub(r"(?m)^\t+", "", body) if token["dedent"] else body
    return end.end()


def _refuse_expansion(
    pipeline: Pipeline, text: str, secret: bool = False, literal: str = "put it in single quotes"
) -> None:
    """Refuse what a shell would fill in. In a secret, that is only what cannot be part of a password."""
    expansions = (match for match in _EXPANSION.finditer(text) if match[1])
    if found := next((match for match in expansions if not secret or _EVIDENT.fullmatch(match[1])), None):
        in_a_word = text[found.start() - 1 : found.start()].isalnum()  # and so perhaps in a password
        shown = f"the {found[1][0]}" if in_a_word else "$(…)" if secret and found[1][1] == "(" else found[1]
        pipeline.problem = pipeline.problem or Refusal(
            f"There is no shell here to fill in {shorten(shown, 60)}. Write the value out, or {literal} to keep it."
        )


def _unsupported(character: str) -> KubehandError:
    if character in "<>":
        return Refusal(f"There are no files here for {character}. Attach input, and long output comes back attached.")
    if character in "&|":
        return Refusal("There is no shell here for & or ||. Put each command on a line of its own.")
    return KubehandError(f"The quote {character} is never closed.")

"""What chat puts around a command: code fences, invisible characters and good manners."""

import re
import textwrap

_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\u2060"))
# An indented fence is content, such as Markdown inside a ConfigMap.
_FENCE = re.compile(r"(?m)(^[ \t]++```)|`{3,}+(?:(?i:ya?ml|json|(?:ba|z)?sh|shell|console|text)(?=[ \t]*\n))?")
_OPENING = re.compile(
    r"(?i)(?>(?:(?:hey|hi|hello|ok|okay|so|now|just|please|pls|plz|kindly|go ahead and)\b[\s,!:]++|"
    r"(?P<asks>(?:can|could|would|will) (?:you|u)\s++))*)"
)
_RUN = re.compile(
    r"(?i)(?:run|execute|do|try)(?: (?:this|these|the following))?(?: commands?)?(?: for me)?(?: please)?[\s:]++"
    r"(?=[`$]|kubectl\s|k\s)"
)
_CLOSING = re.compile(r"(?i)(?:[\s,]{1,4}(?:please|pls|plz|thanks|thank you|thx|ty|for me)[.!]{0,3})$")


def fenced(text: str) -> list[tuple[str, bool]]:
    """The message in pieces, and for each whether it stood in a code fence."""
    text = textwrap.dedent(clean(text))
    pieces, position = [], 0
    for fence in _FENCE.finditer(text):
        if not fence[1]:
            pieces.append(text[position : fence.start()])
            position = fence.end()
    return [(piece, index % 2 == 1) for index, piece in enumerate([*pieces, text[position:]])]


def clean(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n").translate(_INVISIBLE)


def without_politeness(text: str) -> str:
    """ "Could you please run X? Thanks" is X. A question mark goes only with the "could you" that it closes."""
    text = text.strip()
    opening = _OPENING.match(text)
    assert opening is not None
    text = text[opening.end() :]
    text = text[run.end() :] if (run := _RUN.match(text)) else text
    for _ in range(3):
        text = text.rstrip().removesuffix("?").rstrip() if opening["asks"] else text.rstrip()
        if (closing := _CLOSING.search(text, max(0, len(text) - 20))) and not has_arguments(text):
            text = text[: closing.start()]
    return text


def has_arguments(text: str) -> bool:
    """Whether the last line has a `--`, after which `thanks` or a full stop is part of a command."""
    return bool(re.search(r"\s(?:--|[—–])\s", text.rpartition("\n")[2]))


def script_of(text: str) -> str:
    """The message as a shell would be given it."""
    text = without_politeness("\n".join(piece for piece, _ in fenced(text)))
    return re.sub(r"(?m)^[ \t]*+`([^`\n]++)`[ \t.]*+$", r"\1", text)

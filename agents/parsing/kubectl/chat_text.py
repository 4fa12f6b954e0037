"""What chat puts around a command: code fences, invisible characters and good manners."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator

from agents.parsing.text import CAN_YOU, INVISIBLE, split_opening, without_closing

_LOOKAHEAD = 200  # characters, so that a line with many fences is not read once for each
_HERE_DOCUMENT = r"""<<-? *+['"‘“\\]?(?P<marker>\w++)"""
_QUOTED = r"""(?<!\w)'[^'\n]*+'|(?<![\\\w])"(?>(?:[^"\\\n]|\\.)*)\""""
_FENCE = r"`{3,}+(?:(?i:ya?ml|json|(?:ba|z)?sh|shell|console|text)(?=[ \t]*+\n))?"
_FENCES = re.compile(rf"{_HERE_DOCUMENT}|{_QUOTED}|(?P<found>{_FENCE})")
_CODE_LINES = re.compile(rf"(?m){_HERE_DOCUMENT}|(?<!\w)'[^']*+'|(?P<found>^[ \t]*+`(?P<code>[^`\n]++)`[ \t.]*+$)")
_MARKER_LINE = re.compile(r"(?m)^[ \t>]*+(\w++)(?=[ \t]*+(?:```|$))")
_MANIFEST_KEY = re.compile(r"""(?m)(?:^|(?<=```))[ \t\xa0]*+["'“]?(?:apiVersion|kind|metadata|data|spec)["'”]?:""")
_FENCE_BELOW = re.compile(r"(?>(?:[ \t]*+\n)+)```")
_MORE_YAML = re.compile(
    r"""(?>(?:[ \t]*+\n)*)(?:[ \t\xa0]++\S|---|- |["']?[\w./-]++["']?:(?: [^\s`]++(?:$|```)| ["'\[{]|\n[ \t\xa0-]))""",
    re.M,
)
_RUN = re.compile(
    r"(?i)(?:run|execute|do|try)(?: (?:this|these|the following))?(?: commands?)?(?: for me)?(?: please)?[\s:]++"
    r"(?=[`$]|kubectl\s|k\s)"
)


def fenced(text: str) -> list[tuple[str, bool]]:
    """Return the message in pieces, and for each whether it stood in a code fence.

    Backticks in quotes, in a here-document or in a manifest's values are content. The pieces are as they were typed.
    """
    text = re.sub(r"\r\n?", "\n", text).removeprefix("\ufeff")
    fences = [*_outside_content(_FENCES, text)]
    lines = [0, *(found.end() for found in re.finditer("\n", text)), len(text) + 1]
    keys = [found.start() for found in _MANIFEST_KEY.finditer(text)]
    leading = [fence.start() for fence in fences if text[fence.start() - 1 : fence.start()] in "\n"]
    margin = min(map(len, re.findall(r"(?m)^[ \t]*+(?=\S)", text)), default=0)
    pieces: list[str] = []
    position = opening = 0
    for fence, following in zip(fences, [*fences[1:], None], strict=False):
        number = bisect_right(lines, fence.start())
        start, end, inside = lines[number - 1], lines[number] - 1, len(pieces) % 2 == 1
        in_manifest = bisect_left(keys, position) < bisect_left(keys, fence.start())
        if not text[start : min(fence.start(), start + _LOOKAHEAD)].strip(" \t\xa0"):
            is_content = fence.start() - start > margin
        elif not (in_manifest and _MORE_YAML.match(text, start, min(end, start + _LOOKAHEAD))):
            is_content = False
        elif not inside:
            is_content = True
        else:  # it closes the fence unless the manifest goes on, or something else closes it
            paired = following and following.start() < end and not _MANIFEST_KEY.match(text, following.end())
            closed_below = (
                _FENCE_BELOW.match(text, end, end + _LOOKAHEAD) and (len(leading) - bisect_left(leading, end)) % 2 == 1
            )
            is_content = bool(paired or closed_below or _MORE_YAML.match(text, end, end + _LOOKAHEAD))
        if not is_content:
            length = fence[0].count("`")
            # A value may end in backticks just before the closing ones.
            extra = max(0, length - opening) if inside and in_manifest and fence.start() > start else 0
            pieces.append(text[position : fence.start() + extra])
            position, opening = fence.end(), length
    return [(piece, index % 2 == 1) for index, piece in enumerate([*pieces, text[position:]])]


def _outside_content(pattern: re.Pattern[str], text: str) -> Iterator[re.Match[str]]:
    """Yield the matches that have the group `found`, apart from those inside a here-document."""
    ends = defaultdict(list)
    for line in _MARKER_LINE.finditer(text):
        ends[line[1]].append(line.end())
    position = 0
    while match := pattern.search(text, position):
        position = match.end()
        if match["found"]:
            yield match
        elif (index := bisect_right(candidates := ends[match["marker"]], position)) < len(candidates):
            position = candidates[index]


def split_politeness(text: str) -> tuple[str, str, str]:
    """Split "Could you please run X? Thanks" into the opening, X and the closing.

    A question mark goes only with the "could you" that it closes, and after `--` nothing is politeness.
    """
    opening, text = split_opening(text.strip().strip(INVISIBLE).strip(), also="so|now|just|go ahead and")
    if run := _RUN.match(text):
        opening, text = opening + run[0], text[run.end() :]
    rest = text
    for _ in range(2):
        rest = rest.removesuffix("?").rstrip() if re.search(f"(?i){CAN_YOU}", opening) else rest
        rest = rest if has_arguments(rest) else without_closing(rest, also="for me")
    return opening, rest, text[len(rest) :]


def has_arguments(text: str) -> bool:
    """Return whether the last line has a `--`, after which `thanks` or a full stop is part of a command."""
    return bool(re.search(r"\s(?:--|[—–])\s", text.rpartition("\n")[2]))


def scripts_in(text: str) -> tuple[list[str], bool]:
    """Return the message as a shell would be given it, and whether polite words led up to it.

    A closing `thanks` may be a name, so the first script has all of the closing, and each later one a word less.
    """
    whole = "\n".join(piece for piece, _ in fenced(text))
    opening, script, closing = split_politeness(whole)
    if re.search(r"\S\\\Z", script[-2:]) and whole[len(whole.rstrip()) :].startswith(" ") and not closing:
        script += " "  # it was escaped, so it belongs to the last word
    ends = [word.end() for word in re.finditer(r"[^\s,]+", closing.partition("\n")[0])]
    return [_without_backticks(script + closing[:end]) for end in [*reversed(ends), 0]], bool(opening)


def _without_backticks(text: str) -> str:
    pieces, position = [], 0
    for line in _outside_content(_CODE_LINES, text):
        pieces += [text[position : line.start()], line["code"]]
        position = line.end()
    return "".join([*pieces, text[position:]])

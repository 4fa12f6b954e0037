"""Cuts a chat message into words, evening out how people type: case, quotes, contractions, shorthand and emoji."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from agents.parsing.text import SHORTHAND, straighten

MAX_CHARACTERS = 1000
MAX_WORDS = 60
PAUSE = ","  # the key of all punctuation that only separates

_TOKEN = re.compile(
    r"""(?P<emoji>:[a-z0-9_+-]+:(?!\w)|(?<!\S)[:;]-?[)(DP/](?!\S))
      | (?P<quoted>"[^"\n]*"|`[^`\n]+`|(?<!\w)'[^'\n]*'(?!\w))
      | (?P<word>[\w.\-/]+=(?:"[^"\n]*"|'[^'\n]*'|\S*[^\s,.;!?`]|)
          | (?:--?|[@/+$])?\w(?:[\w/%@]|[-+.:']+(?=\w)|(?<=\d),(?=\d))*(?:-(?!\S)(?<!\s-))?)
      | (?P<pause>[,.;:!?…–—\n()]|(?<!\S)--?(?!\S))
      | (?P<other>->|=>|\S)""",
    re.VERBOSE,
)
# These take a message back, or make a joke of it, so they count as words that nothing accounts for.
_TELLING_EMOJI = re.compile(
    r"[❌❎🚫⛔🛑🙅👎🤔❓❔✋😂🤣😜🙃🤡✅✔☑⏰]|:(x|no_\w+|-1|thumbsdown|think\w+|question|joy|\w*check\w*):"
)
_ENDINGS = {"n't": "not", "'s": "is", "'re": "are", "'m": "am", "'ve": "have", "'d": "would", "'ll": "will"}
_SPELLINGS = {
    spelling: meaning
    for meaning, spellings in {
        **SHORTHAND,
        "are": "r",
        "why": "y",
        "what": "wat wut wht wtf wth",
        "what is": "whats wats",
        "who is": "whos",
        "how is": "hows",
        "why is": "whys",
        "where is": "wheres",
        "that is": "thats",
        "there is": "theres",
        "something is": "somethings",
        "it is": "its",
        "i am": "im",
        "let us": "lets let's",
        "can not": "cant can't cannot",
        "will not": "wont won't",
        "do not": "dont",
        "does not": "doesnt",
        "did not": "didnt",
        "is not": "isnt aint ain't",
        "are not": "arent",
        "has not": "hasnt",
        "have not": "havent",
        "give me": "gimme",
        "let me": "lemme",
        "want to": "wanna",
        "right now": "rn atm",
        "because": "bc cuz coz cos b/c",
        "and": "& +",
        "to": "-> => →",
        "them": "em",
        "the": "teh",
        "roll back": "rollback roll-back",
        "shut down": "shutdown",
        "scale up": "scale-up scaleup upscale",
        "scale down": "scale-down scaledown downscale",
        "restart": "re-start",
        "kubernetes": "k8s kube",
    }.items()
    for spelling in spellings.split()
}
_GERUNDS = {
    "restarting": "restart",
    "bouncing": "bounce",
    "scaling": "scale",
    "rolling": "roll",
    "deleting": "delete",
    "bumping": "bump",
    "setting": "set",
    "draining": "drain",
    "cordoning": "cordon",
    "uncordoning": "uncordon",
    "pausing": "pause",
    "reverting": "revert",
}


class Word(NamedTuple):
    key: str  # what a pattern's words are compared with
    text: str  # as typed, without its quotes
    start: int
    end: int
    quoted: bool = False


def split(text: str) -> Sequence[Word]:
    """No words at all for a message too long to be one request."""
    if len(text) > MAX_CHARACTERS:
        return ()
    text = straighten(text)
    if whole := re.fullmatch(r"(\s*`{1,3})([^`]+)`{1,3}\s*", text):
        text = " " * len(whole[1]) + whole[2]
    elif opening := re.fullmatch(r"((?:\w+,? ){0,2})`([^`]+ [^`]+)`([\w ,.!]*)", text):  # "please `restart cart`"
        text = " ".join(opening.groups()) if opening[1].strip(", ").lower() in ("", "please", "can you") else text
    words: list[Word] = []
    for found in _TOKEN.finditer(text):
        for word in _words(found):
            before = words[-1].key if words else PAUSE
            if before in ("mind", "try") and word.key in _GERUNDS:
                words.append(word._replace(key=_GERUNDS[word.key]))
            elif not word.key == before == PAUSE:
                words.append(word)
    while words and words[-1].key == PAUSE:
        words.pop()
    return words if len(words) <= MAX_WORDS else ()


def _words(found: re.Match[str]) -> Iterator[Word]:
    text, (start, end) = found[0], found.span()
    key = text.lower()
    if found["quoted"]:
        yield Word(key[1:-1].strip(), text[1:-1], start, end, quoted=True)
    elif key in _SPELLINGS:
        yield from (Word(each, text, start, end) for each in _SPELLINGS[key].split())
    elif found["word"] and "=" not in key and (ending := next(filter(key.endswith, _ENDINGS), None)):
        yield Word(key[: -len(ending)], text[: -len(ending)], start, end - len(ending))
        yield Word(_ENDINGS[ending], ending, end - len(ending), end)
    elif found["pause"]:
        yield Word(PAUSE, text, start, end)
    elif found["word"] or _TELLING_EMOJI.fullmatch(text) or not (found["emoji"] or _is_decoration(text)):
        yield Word(key, text, start, end)


def _is_decoration(text: str) -> bool:
    return text in "*'" or (not text.isascii() and unicodedata.category(text) in ("So", "Sk", "Mn", "Cf"))

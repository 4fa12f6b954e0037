"""What to say to a message that was not understood, when there is no model to hand it to."""

from collections.abc import Sequence
from contextlib import suppress

from agents.parsing.candidate import NoMatch
from agents.parsing.english.kinds import RUNNING, kind_called
from agents.parsing.english.match import Match
from agents.parsing.english.pattern import Parse, all_patterns, parses
from agents.parsing.english.spelling import respellings
from agents.parsing.english.vocabulary import FILLER, NOT_NAMES
from agents.parsing.english.words import Word, split
from agents.resolver.guessing import mentioned
from agents.resolver.lookup import ClusterLookup
from core.errors import KubehandError
from core.reply import Bullets, Button, Part, Reply, code, paragraph
from core.request import TypedMessage
from core.tool_call import call

MAX_EXAMPLES = 3
MAX_CHANGE_WORDS = 7  # of one that is looked for inside a message
_USUAL = ("why is checkout failing?", "get pods in shop", "scale checkout to 3")
_VERBS = {"restart", "bounce", "scale", "roll", "delete", "drain", "cordon", "uncordon", "set", "double", "pause"}


def suggest(lookup: ClusterLookup, message: TypedMessage) -> Reply:
    """Return examples, and buttons that only read. A change is shown as words to type, since nobody asked for it."""
    words = split(message.text)
    parts: list[Part]
    if change := _change_within(lookup, message, words):
        why = "I proposed nothing, because that is not simply a request to do it now. If you want it, say "
        parts = [paragraph(why, code(change), ".")]
    elif change := _respelt_change(lookup, message.text, words):
        parts = [paragraph("I proposed nothing. If you meant ", code(change), ", say that.")]
    else:
        opening = "I did not understand that, and there is no model here to ask. The nearest things I can do:"
        opening = "The nearest things I can do without the model:" if lookup.context.runtime.settings.model else opening
        parts = [paragraph(opening), Bullets(lines=tuple((code(each),) for each in _nearest(words)))]
    buttons = (*_reads(lookup, words), Button(label="Help", action=(call("help"),)))
    return Reply(status="question", parts=tuple(parts), buttons=buttons)


def _simple(parse: Parse) -> bool:
    return bool(parse.mentions) and all(" " not in each.name for each in parse.mentions) and parse.cost < 8


def _exists(lookup: ClusterLookup, message: TypedMessage, parse: Parse) -> bool:
    """Return whether its targets exist, or "an account that can't delete them" would suggest `delete them`."""
    with suppress(NoMatch, KubehandError):
        place = lookup.place(message.text, parse.values, careful=False)
        return bool(Match(lookup, message, dict(parse.values), place, careful=False).targets())
    return False


def _change_within(lookup: ClusterLookup, message: TypedMessage, words: Sequence[Word]) -> str:
    for start in [at for at, word in enumerate(words) if word.key in _VERBS][:2]:
        for end in range(min(start + MAX_CHANGE_WORDS, len(words)), start + 1, -1):
            found = parses(words[start:end], lookup.clusters, ["change"])
            if any(_simple(each) and _exists(lookup, message, each) for each in found):
                return message.text[words[start].start : words[end - 1].end].rstrip(",.?! ")
    return ""


def _respelt_change(lookup: ClusterLookup, text: str, words: Sequence[Word]) -> str:
    for word, respelt in respellings(words):
        if any(map(_simple, parses(respelt, lookup.clusters, ["change"]))):
            return text[: word.start] + word.key + text[word.end :]
    return ""


def _nearest(words: Sequence[Word]) -> list[str]:
    """Return the examples of the patterns that share most of the message's rarer words, but never the message."""
    stems = {word.key[:5] for word in words if len(word.key) > 2} - {each[:5] for each in FILLER | NOT_NAMES}
    scores = dict.fromkeys(_USUAL, 0.01)
    for stem in stems:
        sharing = [each for each in all_patterns() if any(stem in text for text in (*each.wordings, each.example))]
        for each in sharing:
            scores[each.example] = scores.get(each.example, 0) + (1 + (stem in each.example)) / len(sharing)
    others = [each for each in scores if [word.key for word in split(each)] != [word.key for word in words]]
    return sorted(others, key=lambda example: -scores[example])[:MAX_EXAMPLES]


def _reads(lookup: ClusterLookup, words: Sequence[Word]) -> list[Button]:
    with suppress(KubehandError):
        for target in mentioned(lookup, words)[:1]:
            tools = {"Diagnose": "diagnose", "Describe": "describe"}
            tools |= {"Logs of": "logs"} if kind_called(target.kind.lower()) in RUNNING else {}
            return [
                Button(label=f"{label} {target.place}", action=(call(tool, target),)) for label, tool in tools.items()
            ]
    cluster, namespace = lookup.usual_cluster or "", lookup.namespace or "*"
    return [
        Button(label="What's wrong?", action=(call("diagnose", cluster=cluster, namespace=namespace),)),
        Button(label="Pods", action=(call("get", cluster=cluster, kind="pods", namespace=namespace),)),
    ]

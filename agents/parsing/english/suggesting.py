"""What to say to a message that was not understood, when there is no model to hand it to."""

from collections.abc import Sequence
from contextlib import suppress

from agents.parsing.english.gist import mentioned
from agents.parsing.english.kinds import RUNNING, kind_called
from agents.parsing.english.match import Match, reference
from agents.parsing.english.names import NoMatch
from agents.parsing.english.pattern import Candidate, all_patterns, readings
from agents.parsing.english.places import MessageScope
from agents.parsing.english.spelling import respellings
from agents.parsing.english.vocabulary import FILLER, NOT_NAMES
from agents.parsing.english.words import Word, split
from core.errors import KubehandError
from core.reply import Bullets, Button, Part, Reply, code, paragraph
from tool_store.context import Context

MAX_EXAMPLES = 3
_LONGEST_CHANGE = 7  # in words, of one that is looked for inside a message
_USUAL = ("why is checkout failing?", "get pods in shop", "scale checkout to 3")
_VERBS = {"restart", "bounce", "scale", "roll", "delete", "drain", "cordon", "uncordon", "set", "double", "pause"}


def suggest(context: Context) -> Reply:
    """A button here only ever reads. A change is shown as words to type, since the message did not ask for it."""
    words, around = split(context.request.text), MessageScope(context)
    parts: list[Part]
    if change := _change_within(context.request.text, words, around):
        why = "I proposed nothing, because that is not simply a request to do it now. If you want it, say "
        parts = [paragraph(why, code(change), ".")]
    elif change := _respelt_change(context.request.text, words, around):
        parts = [paragraph("I proposed nothing. If you meant ", code(change), ", say that.")]
    else:
        opening = "I did not understand that, and there is no model here to ask. The nearest things I can do:"
        opening = "The nearest things I can do without the model:" if context.runtime.settings.model else opening
        parts = [paragraph(opening), Bullets(lines=tuple((code(each),) for each in _nearest(words)))]
    return Reply(
        status="question", parts=tuple(parts), buttons=(*_reads(around, words), Button(label="Help", action="help"))
    )


def _simple(reading: Candidate) -> bool:
    slots = dict(reading.values)
    mentions = [*slots.get("targets", ()), *filter(None, [slots.get("target")])]
    return bool(mentions) and all(" " not in each.name for each in mentions) and reading.cost < 8


def _exists(around: MessageScope, reading: Candidate) -> bool:
    """Or else "an account that can't delete them" would be answered with: say `delete them`."""
    with suppress(NoMatch, KubehandError):
        said = Match(around, dict(reading.values), around.place(reading.values, careful=False), careful=False)
        return bool(said.targets())
    return False


def _change_within(text: str, words: Sequence[Word], around: MessageScope) -> str:
    for start in [at for at, word in enumerate(words) if word.key in _VERBS][:2]:
        for end in range(min(start + _LONGEST_CHANGE, len(words)), start + 1, -1):
            found = readings(words[start:end], around.clusters, ["change"])
            if any(_simple(each) and _exists(around, each) for each in found):
                return text[words[start].start : words[end - 1].end].rstrip(",.?! ")
    return ""


def _respelt_change(text: str, words: Sequence[Word], around: MessageScope) -> str:
    for word, respelt in respellings(words):
        if any(map(_simple, readings(respelt, around.clusters, ["change"]))):
            return text[: word.start] + word.key + text[word.end :]
    return ""


def _nearest(words: Sequence[Word]) -> list[str]:
    """The examples of the phrasings that share most of the message's rarer words."""
    stems = {word.key[:5] for word in words if len(word.key) > 2} - {each[:5] for each in FILLER | NOT_NAMES}
    scores = dict.fromkeys(_USUAL, 0.01)
    for stem in stems:
        sharing = [each for each in all_patterns() if any(stem in text for text in (*each.patterns, each.example))]
        for each in sharing:
            scores[each.example] = scores.get(each.example, 0) + (1 + (stem in each.example)) / len(sharing)
    return sorted(scores, key=lambda example: -scores[example])[:MAX_EXAMPLES]


def _reads(around: MessageScope, words: Sequence[Word]) -> list[Button]:
    with suppress(KubehandError):
        context, named = mentioned(around, words)
        if named:
            ways = {"Diagnose": "diagnose", "Describe": "describe"}
            if kind_called(named[0].kind.lower()) in RUNNING:
                ways["Logs of"] = "logs for"
            return [
                Button(
                    label=f"{label} {named[0].place}",
                    action=around.button(f"{way} {reference(named[0])}", context.cluster),
                )
                for label, way in ways.items()
            ]
    return [Button(label="What's wrong?", action="what is wrong?"), Button(label="Pods", action="get pods")]

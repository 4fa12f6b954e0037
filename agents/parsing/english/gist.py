"""What a message that fits no pattern is roughly about, as far as its words alone can tell."""

from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise

from agents.parsing.english.grammar import spans, with_asides
from agents.parsing.english.kinds import is_plural, kind_called
from agents.parsing.english.slots import Mention
from agents.parsing.english.spelling import known_words
from agents.parsing.english.words import PAUSE, Word

Words = Sequence[Word]

# With any of these, the message asks for something other than a diagnosis.
_OTHER_REQUEST = """which|list|many|count|grouped|group|per|than|compare|restart|bounce|scale|delete|remove|kill|roll
    |revert|undo|drain|cordon|set|create|bump|raise|increase|give|add|make|exec|execute|fetch|allow|grant|let|did you
    |alert me|tell me when|remember|watch|do not touch|change the|update the"""
# With any of these it may, or it asks for more than one thing.
SOMETHING_ELSE = f"{_OTHER_REQUEST}|if|unless|should|would|except|yesterday|ago|never|do not|every"
COMPLAINT = """<trouble>|<errors>|complaining|complaints|can not|unable|not right|(is|looks|seems|feels) off|diagnose
    |investigate|debug"""
_NOT_A_FACT = f"{SOMETHING_ELSE}|<place>|<trouble>|uses|use the|using the|pods|workloads|deployments"
_QUALIFIES = """not|no|only|just the|without|but|by|each|more|less|older|newer|over|under|between|before|after|since
    |until|when|where|whose|{number}|{duration}|{day}|{quantity}|{percent}|{pairs}|{quoted}|<place>|sorted|sort"""
# "After the restart" and "it does not scale" ask for no change.
_ONLY_REPORTED = f"(the|a|last|after|every|(does|did|will|can|would) not|(fails|failed|unable) to) ({_OTHER_REQUEST})"


def has(words: Words, pattern: str) -> bool:
    """Return whether the pattern fits some of the words."""
    sentence = with_asides(words, {})
    return any(spans(pattern, sentence, at) for at in range(len(words)))


def without_chatter(words: Words) -> Iterator[tuple[Words, Words]]:
    """Yield each part that may be a request by itself, and the rest, which neither qualifies it nor asks for more."""
    for at in [at for at, word in enumerate(words) if word.key in (PAUSE, "because", "so")][:4]:
        for part, rest in ((words[at + 1 :], words[:at]), (words[:at], words[at + 1 :])):
            if part and rest and not (has(rest, f"{SOMETHING_ELSE}|run") or has(rest, _QUALIFIES)):
                yield part, rest


def only_complains(words: Words) -> bool:
    """Return whether the words report trouble and ask for nothing else, as "checkout hangs on mobile" does."""
    return has(words, COMPLAINT) and not has(words, f"{SOMETHING_ELSE}|logs|log|events")


def names_an_object(words: Words, places: Collection[str]) -> bool:
    """Return whether the words ask about one object, as "diagnose gizmo x" does, and not one of these places."""
    return any(
        verb.key in ("diagnose", "debug", "investigate", "troubleshoot")
        and word.key not in (*places, PAUSE, "namespace", "ns")
        and (word.key not in known_words() or (kind_called(word.key) and not is_plural(word.key)))
        for verb, word in pairwise(words)
    )


def asks_for_other_work(words: Words) -> bool:
    """Return whether the words clearly ask for something that a diagnosis is no answer to."""
    sentence = with_asides(words, {})
    reported = {span.end - 1 for at in range(len(words)) for span in spans(_ONLY_REPORTED, sentence, at)}
    return has([word for at, word in enumerate(words) if at not in reported], _OTHER_REQUEST)


def asked_about(words: Words) -> list[Mention]:
    """Return the objects named with their kind in a question of fact: "which bucket does the nightly backup use?"."""
    if not words or words[0].key not in ("what", "which", "how", "where", "when") or has(words[1:], _NOT_A_FACT):
        return []
    sentence, starts = with_asides(words, {}), [at for at, word in enumerate(words) if word.key == "the"][:3]
    mentions = (dict(each.values)["target"] for at in starts for each in spans("{target}", sentence, at))
    return [mention for mention in mentions if mention.name and mention.kind]

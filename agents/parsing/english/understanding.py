"""From a message to a turn: tries its readings, most literal first, until one names things that exist."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from agents.parsing.english.complaints import complaint, suspicion
from agents.parsing.english.gist import loosened, pasted_denial, question_about_one, worth_answering
from agents.parsing.english.grammar import TooTangled, Values, fits
from agents.parsing.english.match import Match
from agents.parsing.english.names import NoMatch
from agents.parsing.english.pattern import Candidate, Manner, readings, sentence
from agents.parsing.english.places import PLACE_SLOTS, MessageScope
from agents.parsing.english.slots import Mention
from agents.parsing.english.spelling import respellings
from agents.parsing.english.words import PAUSE, Word, split
from agents.transition import note_subject
from agents.turn import Turn, perform
from core.errors import Question
from core.reply import Reply, joined, say
from core.tool_call import ToolCall
from core.wording import series
from tool_store.context import Context

MAX_CHANGES = 4

_ASKS = re.compile(
    r"(?i)\b((can|could|would|will) (you|u|ya|we)|you (can|could)|possible|mind|please|pls|plz|any chance)\b"
)
_JOINS = (PAUSE, "and", "then", "also")
_BEFORE_A_REASON = (PAUSE, "because", "since", "as", "so")
# In a thread where people are talking to each other, these mark a remark to a colleague.
_CHAT = re.compile(r"(?i)@\w|\b(i|we|you|u|us|let'?s|anyone|someone|guys|folks|should|maybe|need|want|try|time)\b")
_OPENS_A_COMMAND = re.compile(
    r"(?i)\W*(?:(?:please|pls|ok|now|and|also)\W+)*"
    r"(show|get|list|describe|logs?|tail|events|top|diagnose|check|evidence"
    r"|investigate|explain|status|help|whoami|why (?:is|are|does|did)|what(?:['’]s| is) (?:wrong|using)|what changed"
    r"|summari[sz]e|recap|digest|which|how many|who can)\b"
)


class Clause(NamedTuple):
    """One request, and what the rest of the message adds to it."""

    readings: Sequence[Candidate]
    antecedent: Mention | None = None
    elsewhere: Values = ()  # places named in the rest of the message
    about: Mention | None = None  # what a reason for it is about, which must exist for it to be a reason at all


def understand(context: Context) -> Turn | None:
    """`None` if the message is not one of the phrasings."""
    request = context.request
    words, around = split(request.text), MessageScope(context)
    if request.addressed and (denial := pasted_denial(context)):
        return denial
    if not words or request.files or (not request.addressed and _CHAT.search(request.text)):
        return None
    manners: list[Manner] = ["read"] if request.addressed or _OPENS_A_COMMAND.match(request.text) else []
    if "?" not in request.text.replace("？", "?") or _ASKS.search(request.text):  # "restart cart?" only wonders
        manners += ["change", "command"]
    misses: list[NoMatch] = []
    for clauses in _divisions(words, around, manners):
        if turn := _attempt(around, clauses, misses):
            return turn
    return _failing_that(around, words, misses) if request.addressed else None


def _failing_that(around: MessageScope, words: Sequence[Word], misses: list[NoMatch]) -> Turn | None:
    """A model, if there is one, gets the message unless there is a likely name to offer."""
    errors = [miss.error for miss in misses if miss.error]
    for _, respelt in respellings(words):
        if turn := _attempt(around, [Clause(readings(respelt, around.clusters, ["read"]))], []):
            return turn
    for miss in misses:
        if miss.error and miss.choices:
            raise Question(f"{miss.error} Did you mean {series([*miss.choices], 'or')}?", miss.choices)
    if around.context.runtime.settings.model:
        return None
    for part, left_out in loosened(around, words):
        found = [each for each in readings(part, around.clusters, ["read"]) if worth_answering(each, left_out)]
        if turn := _attempt(around, [Clause(found)], []):
            return _remarked(turn, [f"I did not take “{left_out.text}” into account."])
    if turn := complaint(around, words):
        return turn
    if turn := question_about_one(around, words):
        return _remarked(turn, ["I could not pick out the answer, so this is the whole object."])
    if errors:
        raise errors[0]
    if turn := suspicion(around, words):
        return _remarked(turn, ["I did not understand all of that, so I looked for what is wrong."])
    return None


def _divisions(words: Sequence[Word], around: MessageScope, manners: list[Manner]) -> Iterator[list[Clause]]:
    """The message as one request; then as several changes, or as changes and the reason for them."""
    yield [Clause(readings(words, around.clusters, manners))]
    if "change" not in manners:
        return
    yield from (clauses for clauses in _changes(words, around) if len(clauses) > 1)
    breaks = [at for at, word in enumerate(words) if word.key in _BEFORE_A_REASON]
    for at in breaks[:6] if around.context.request.addressed else ():
        for reason, rest in ((words[:at], words[at + 1 :]), (words[at + 1 :], words[:at])):
            if (because := _reason(reason, around)) is not None:
                for clauses in _changes(rest, around):
                    yield [_explained(clause, because) for clause in clauses]


def _changes(words: Sequence[Word], around: MessageScope, room: int = MAX_CHANGES) -> Iterator[list[Clause]]:
    if whole := readings(words, around.clusters, ["change"]):
        yield [Clause(whole)]
    for at in [at for at, word in enumerate(words) if word.key in _JOINS][:5] if room > 1 else ():
        if words[at - 1].key not in _JOINS and (first := readings(words[:at], around.clusters, ["change"])):
            rest = words[at + 1 :]
            verb = [word for word in words[:at] if word.key == "scale"]  # "scale cart to 3 and web to 5"
            others = next(_changes(rest, around, room - 1), None)
            if others := others or (next(_changes([*verb, *rest], around, room - 1), None) if verb else None):
                yield [Clause(first), *others]
                return


def _reason(words: Sequence[Word], around: MessageScope) -> Values | None:
    if any(one.key in ("that", "this") and two.key == "is" for one, two in pairwise(words)):
        return None  # "that is wrong" takes the request back
    with suppress(TooTangled):
        found = fits("<reason>", sentence(words, around.clusters))
        plain = [fit for fit in found if " " not in dict(fit.values).get("about", Mention()).name]
        return min(plain, key=lambda fit: fit.cost).values if plain else None
    return None


def _explained(clause: Clause, because: Values) -> Clause:
    about = dict(because).get("about")
    about = about._replace(definite=True) if about and about.name else None  # "need more workers"
    return Clause(clause.readings, about, _places(because), about)


def _places(values: Values) -> Values:
    return tuple((slot, value) for slot, value in values if slot in PLACE_SLOTS)


def _attempt(around: MessageScope, clauses: list[Clause], misses: list[NoMatch]) -> Turn | None:
    """Of several changes, one that names no place is about the place that the others name."""
    own = [_places(clause.readings[0].values) for clause in clauses if clause.readings]
    shared = () if all(own) else tuple(place for places in own for place in places)
    done: list[tuple[Match, Turn]] = []
    for clause in clauses:
        antecedent = clause.antecedent
        if done and (earlier := done[-1][0].mentions):
            if len(earlier) > 1 and any(not m.name for m in _mentions(clause.readings[0].values)):
                return None
            antecedent = earlier[0] if earlier[0].name else antecedent
        outcome = _first(around, clause._replace(antecedent=antecedent, elsewhere=clause.elsewhere + shared), misses)
        if outcome is None:
            return None
        done.append(outcome)
    context, found = done[0][0].context, {target for said, _ in done for target in said.found}
    turn = done[0][1] if len(done) == 1 else _combined(context, done)
    if turn and len(found) == 1:
        note_subject(context, found.pop())
    return turn


def _mentions(values: Values) -> list[Mention]:
    slots = dict(values)
    return [*slots.get("targets", ()), *filter(None, [slots.get("target")])]


def _first(around: MessageScope, clause: Clause, misses: list[NoMatch]) -> tuple[Match, Turn] | None:
    for reading in clause.readings:
        first = clause.readings[0]
        careful = reading.phrasing.manner != "read"
        try:
            place = around.place(reading.values + clause.elsewhere, careful)
            around.require(place)
            said = Match(around, dict(reading.values), place, careful, clause.antecedent)
            about = clause.about and replace(said, found=[]).target(mention=clause.about)
            outcome = reading.phrasing.handler(said)
            if about and about not in said.found and clause.elsewhere:
                raise NoMatch  # "restart cart, checkout is down in staging" does not say where cart is
        except NoMatch as miss:
            if miss.choices or (reading.phrasing.manner == first.phrasing.manner and reading.cost <= first.cost + 1):
                misses.append(miss)  # what a far-fetched reading did not find is not worth saying
            continue
        if isinstance(outcome, ToolCall | Sequence):
            outcome = perform(said.context, [outcome] if isinstance(outcome, ToolCall) else outcome)
        if outcome is not None:
            turn = Turn(outcome) if isinstance(outcome, Reply) else outcome
            return said, _remarked(turn, said.remarks)
    return None


def _remarked(turn: Turn, remarks: list[str]) -> Turn:
    if not (remarks and turn.reply):
        return turn
    parts = (*turn.reply.parts, *say(" ".join(remarks)).parts)
    return Turn(turn.reply.model_copy(update={"parts": parts}), turn.plan)


def _combined(context: Context, done: list[tuple[Match, Turn]]) -> Turn | None:
    if len({said.context.cluster for said, _ in done}) > 1:
        return None
    operations = [step.operation for _, turn in done if turn.plan for step in turn.plan.steps]
    replies = [turn.reply for _, turn in done if turn.reply]
    return Turn(joined(replies) if replies else None, context.draft(operations) if operations else None)

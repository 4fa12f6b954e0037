"""Digests, snoozing their items, and looking after schedules. `workers.schedules.asking` reads a new schedule."""

import re

from agents.errands import Digest, Errand, ManageSchedules, Snooze
from agents.parsing.english.kinds import kind_called
from agents.parsing.english.match import Match
from agents.parsing.english.pattern import Outcome, commands, reads

_DIGEST = """[daily|morning|weekly|health|status|cluster] (digest|digests|briefing|roundup|round-up)
    | (daily|morning|health|overnight) (report|summary|brief)"""
_COVERING = """all:([whole|entire] cluster|everything|(all|every|each) [the|our] (cluster|clusters))
    | [namespace|ns|cluster] {of:place} [namespace|cluster]"""
_SCHEDULE = """digest | digests | schedule | schedules | briefing
    | (daily|morning|weekly|hourly|nightly) (report|summary)
    | (scheduled|recurring) (digest|digests|report|reports|command|commands|post|posts|check|checks)"""
_WHICH = f"""[every:(all|both|every)] [of] [the|my|our|this|that|these] [{{before:text}}] ({_SCHEDULE})
    [[of|for|at|called|named] {{after:text}}] [here|(in|from|for) this channel] | {{id:name}}"""
_FOR = "[for] ({duration} | [a|one|the] {duration:unit}) | until (tomorrow|next week)"
_ID = re.compile(r"s-[0-9a-f]{4}")
_VERBS = {
    "pause": "pause | suspend | disable | hold | mute | stop [sending|posting] | (turn|switch) off",
    "resume": "resume | unpause | enable | re-enable | reenable | unmute | (turn|switch) [back] on",
    "delete": "delete | remove | cancel | drop | unschedule | get rid of | no more",
    "run": "run | trigger | fire | rerun | re-run",
}


@reads(
    f"""({_DIGEST}) & [[of|for|on|about|in] [the] ({_COVERING})] & [(on|in|for) {{on:name}}]
        & [post|make|generate|do|run|drop]""",
    """[did] (what|anything|something) [did] [i|we] (happen|happened|break|broke|(go|went) wrong|miss)
        ((overnight|over night) & [(in|on) {of:place}])""",
    example="digest of shop",
)
def digest(said: Match) -> Outcome:
    """Asks no cluster whether the names exist, since one that is down is what a digest has to report."""
    clusters = said.around.clusters
    words = [*said.get("of", "").split("/"), said.get("on", ""), said.place.namespace]
    cluster = next((clusters[word] for word in words if word in clusters), said.place.cluster)
    namespaces = {word for word in words if word and word not in clusters}
    if len(namespaces) > 1 or any(map(kind_called, namespaces)):
        return None
    usual = "" if cluster or "all" in said else said.context.namespace or ""
    cluster = cluster or said.context.request.cluster or ""
    return Errand(context=said.context, order=Digest(cluster=cluster, namespace=next(iter(namespaces), usual)))


@commands(
    f"(snooze|mute|silence) [the] [{{kind:value}}] {{item:value}} [{_FOR}]",
    "end:(unsnooze|un-snooze|unmute|stop snoozing) {item:value}",
    example="snooze checkout for 3 days",
)
def snooze(said: Match) -> Outcome:
    item, text = said["item"].lower(), said.context.request.text.lower()
    if item in ("digest", "digests", "schedule") or ("kind" in said and not kind_called(said["kind"].lower())):
        return None
    seconds = 0 if "end" in said else said.get("duration", 86400 if "until tomorrow" in text else None)
    return Errand(context=said.context, order=Snooze(name=item, namespace=said.place.namespace, seconds=seconds))


@reads("snoozed | snoozes | snoozed (items|findings)", example="what is snoozed?")
def snoozed(said: Match) -> Outcome:
    return Errand(context=said.context, order=Snooze(name=""))


@reads(
    """(schedules | digests | (scheduled|recurring) (digests|reports|commands|posts|messages|checks)
        | what (is|do (we|you|i) have|have (we|you|i) [got]) scheduled | anything scheduled
        | digest (schedule|schedules)) & [set up|configured|scheduled|active] & [channel]""",
    "when (is|does|will) [the] [next] digest [run|post|come|due|arrive|scheduled] [next]",
    example="list schedules",
)
def list_schedules(said: Match) -> Outcome:
    if said.place.namespace:
        return None  # "what is scheduled in shop?" is about CronJobs
    return Errand(context=said.context, order=ManageSchedules(verb="list"))


@commands(
    *(f"{verb}:({words}) ({_WHICH})" for verb, words in _VERBS.items()),
    f"(turn|switch) ({_WHICH}) (pause:(off) | resume:([back] on))",
    example="pause the morning digest",
)
def manage_schedule(said: Match) -> Outcome:
    """The words around "schedule" have to fit one of them, so an unexpected one leads to a question."""
    if not said.context.request.addressed:
        return None
    words = [word for slot in ("before", "after") if slot in said for word in said.text(slot).lower().split()]
    about_an_object = "after" in said and any(map(kind_called, said.text("after").lower().split()))
    words += [said["id"]] if "id" in said else []
    if ("id" in said and not _ID.fullmatch(said["id"])) or about_an_object or len(words) > 4 or "a" in words:
        return None
    words += re.findall(r"\bdigest", said.context.request.text.lower())[:1]
    verb = next(verb for verb in _VERBS if verb in said)
    order = ManageSchedules.model_validate({"verb": verb, "words": words, "every": "every" in said})
    return Errand(context=said.context, order=order)

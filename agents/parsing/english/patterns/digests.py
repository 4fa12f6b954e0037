"""Digests, snoozing their items, and looking after schedules. `agents.parsing.schedules` reads a new schedule."""

import re

from agents.parsing.english.kinds import kind_called
from agents.parsing.english.match import Match
from agents.parsing.english.pattern import Outcome, commands, reads
from core.durations import DAY
from core.tool_call import call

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
def digest(match: Match) -> Outcome:
    """No name is looked up, since a cluster that is down is what a digest has to report."""
    clusters = match.lookup.clusters
    words = [*match.get("of", "").split("/"), match.get("on", ""), match.place.namespace]
    cluster = next((clusters[word] for word in words if word in clusters), match.place.cluster)
    namespaces = {word for word in words if word and word not in clusters}
    if len(namespaces) > 1 or any(map(kind_called, namespaces)):
        return None
    usual = "" if cluster or "all" in match else match.lookup.namespace
    cluster = cluster or match.lookup.named_cluster or ""
    return call("digest", cluster=cluster, namespace=next(iter(namespaces), usual or "*"), every_cluster=not cluster)


@commands(
    f"(snooze|mute|silence) [the] [{{kind:value}}] {{item:value}} [{_FOR}]",
    "end:(unsnooze|un-snooze|unmute|stop snoozing) {item:value}",
    example="snooze checkout for 3 days",
)
def snooze(match: Match) -> Outcome:
    item, text = match["item"].lower(), match.message.text.lower()
    if item in ("digest", "digests", "schedule") or ("kind" in match and not kind_called(match["kind"].lower())):
        return None
    seconds = match.get("duration", DAY if "until tomorrow" in text else None)
    *qualifiers, item = item.split("/")
    qualifiers += [cluster.lower()] if (cluster := match.place.cluster or match.lookup.named_cluster) else []
    tool = "unsnooze" if "end" in match or seconds == 0 else "snooze"
    return call(tool, item=item, qualifiers=qualifiers, namespace=match.place.namespace, seconds=seconds)


@reads("snoozed | snoozes | snoozed (items|findings)", example="what is snoozed?")
def snoozed(match: Match) -> Outcome:
    return call("list_snoozes")


@reads(
    """(schedules | digests | (scheduled|recurring) (digests|reports|commands|posts|messages|checks)
        | what (is|do (we|you|i) have|have (we|you|i) [got]) scheduled | anything scheduled
        | digest (schedule|schedules)) & [set up|configured|scheduled|active] & [channel]""",
    "when (is|does|will) [the] [next] digest [run|post|come|due|arrive|scheduled] [next]",
    example="list schedules",
)
def list_schedules(match: Match) -> Outcome:
    if match.place.namespace:
        return None  # "what is scheduled in shop?" is about CronJobs
    return call("list_schedules")


@commands(
    *(f"{verb}:({words}) ({_WHICH})" for verb, words in _VERBS.items()),
    f"(turn|switch) ({_WHICH}) (pause:(off) | resume:([back] on))",
    example="pause the morning digest",
)
def manage_schedule(match: Match) -> Outcome:
    """The words around "schedule" have to fit one of them, so an unexpected one leads to a question."""
    if not match.message.addressed:
        return None
    words = [word for slot in ("before", "after") if slot in match for word in match.text(slot).lower().split()]
    about_an_object = "after" in match and any(map(kind_called, match.text("after").lower().split()))
    words += [match["id"]] if "id" in match else []
    if ("id" in match and not _ID.fullmatch(match["id"])) or about_an_object or len(words) > 4 or "a" in words:
        return None
    words += re.findall(r"\bdigest", match.message.text.lower())[:1]
    verb = next(verb for verb in _VERBS if verb in match)
    if verb == "run":
        return call("run_schedules", words=words, every="every" in match)
    return call("manage_schedules", verb=verb, words=words, every="every" in match)

"""Watching something through an incident, and writing the incident up."""

from agents.parsing.english.match import Match
from agents.parsing.english.pattern import Outcome, commands, reads
from core.tool_call import call

_FOR = "for [the next|another] ({duration} | [a|an|one] {duration:unit})"
_TELL = "(tell|ping|notify|alert|message|page|warn) (me|us) | let (me|us) know | shout | holler"
_CHANGES = """recovers | recovered | (has|have) recovered | recover | (comes|come) (back|up) [up]
    | (is|are) <fine> [again] | (gets|get) (better|worse) | worsens | changes | breaks | fails | crashes | goes down
    | dies | settles [down] | stabilises | stabilizes | (is|are|has|have) (done|finished|rolled out)
    | (finishes|completes) [rolling out]"""
_WHEN = f"(when|once|if|as soon as|until|till) [{{target}}|anything|something] ({_CHANGES}) [or ({_CHANGES})]"
_WHEN_IT = f"(when|once|if|until|till) [it|they|anything] ({_CHANGES}) [or ({_CHANGES})]"
_INCIDENT = "incident | outage | thread | conversation | discussion | channel:(channel)"


@commands(
    f"""(watch|monitor|babysit|track|keep watching|keep (an eye|tabs|watch) on) [[the] (rollout|deploy) of] [{{target}}]
        [rollout] ([{_FOR}] & [[and] [{_TELL}] {_WHEN_IT}])""",
    f"({_TELL}) {_WHEN}",
    "keep (me|us) (posted|updated) [(on|about) {target}]",
    example="watch checkout",
)
def watch(match: Match) -> Outcome:
    return call("watch", match.target(), seconds=match.get("duration"))


@commands(
    """((stop|quit) (watching|monitoring|tracking) | unwatch | (stop|cancel|end) [the|this|that|all|my]
        (watch|watches) [on|of|for] | you can stop (watching|monitoring) | no need to (watch|keep watching))
        [it|that|this|everything|[the] {name:value}]""",
    example="stop watching checkout",
)
def stop_watching(match: Match) -> Outcome:
    name = match.get("name", "").lower()
    named = "" if name in ("it", "that", "this", "everything", "now", "please", "thanks") else name
    return call("stop_watching", target=named)


@reads("what (are you|is being) (watching|watched|monitoring) | [active] watches", example="what are you watching?")
def list_watches(match: Match) -> Outcome:
    return call("list_watches")


@reads(
    f"""(summarise|summarize|summary|sum up|recap|write up|write-up|writeup|timeline|tldr|tl dr) & ({_INCIDENT})
        & [write|draft|make|create|generate] & [happened] & [so far] & [<window>]
        & [post-mortem|postmortem|post mortem|retro|markdown]""",
    f"""(post-mortem|postmortem|post mortem) & [write [up]|draft|make|create|generate|start|prepare] & [{_INCIDENT}]
        & [timeline|notes|summary] & [<window>]""",
    "(summarise|summarize|recap|sum up|sum (it|this) up|write (it|this) up|catch me up) [what happened] [so far]",
    "what (has happened|happened|have we (done|tried)) so far",
    example="summarise this incident",
)
def summarise(match: Match) -> Outcome:
    if any(match.place):
        return None
    return call("write_up", channel="channel" in match, since=match.get("since"))

"""Where this thread is, and what this person can do from here."""

from agents.parsing.english.match import Match
from agents.parsing.english.pattern import Outcome, commands, reads
from core.tool_call import call


@commands(
    "(use|switch to|work in) [the] {place} [{place}] [from now on|for this thread|here]",
    "(use|switch to|work in) [the] (cluster|context) {cluster:name} [[and] [namespace|ns] {namespace:name}]",
    "(use|switch to|work in) [the] [{place}] ((namespace|ns) {namespace:name} | {namespace:name} namespace)",
    "(use|switch to|work in) [the] {cluster:name} (cluster|context)",
    "(set|switch|change) [the] ((namespace|ns) to {namespace:name} | (cluster|context) to {cluster:name})",
    "use everywhere:(all namespaces)",
    example="use prod-eu shop",
)
def use(match: Match) -> Outcome:
    """A new cluster does not keep the old one's namespace."""
    kept = None if match.place.cluster or match.place.everywhere else match.lookup.thread_namespace
    return match.call("use", namespace=match.place.namespace or kept)


@reads(
    "help [commands] | commands | usage help | what can (you|i) (do|ask|say) | what do you do | (who|what) are you",
    "how (do|can) i use (you|this) | how (does this|do you) work | hi | hello | hey | good morning | ping",
    example="help",
)
def show_help(match: Match) -> Outcome:
    return None if match.place.namespace else call("help", cluster=match.place.cluster)


@reads(
    "whoami | who am i | where am i | my identity | who (approves|can approve) [changes|change] | approvers",
    "(clusters|contexts) & [use|access|connected|configured|manage|talk]",
    "(which|what|current) (cluster|context|namespace) [using|use|connected|talking]",
    example="whoami",
)
def whoami(match: Match) -> Outcome:
    return call("whoami", cluster=match.place.cluster)


@reads("(thanks|thank you|cheers) [a lot|so much|very much]", example="thanks")
def thanks(match: Match) -> Outcome:
    return call("thanks") if match.message.text.count(" ") < 4 else None

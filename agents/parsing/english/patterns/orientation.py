"""Where this thread is, and what this person can do from here."""

from contextlib import suppress

from agents.parsing.candidate import NoMatch
from agents.parsing.english.match import Match
from agents.parsing.english.pattern import Outcome, commands, reads
from agents.transition import ThreadState, note
from core.config import Rule, matches
from core.errors import KubehandError
from core.reply import Bullets, Button, Line, Reply, bold, code, paragraph, say
from core.wording import series
from tool_store.context import Context

MAX_RULES = 5

_EXAMPLES = {
    "Diagnose": ("why is checkout failing?", "what changed?", "fix it"),
    "Look": ("which pods are not running?", "logs for cart, last 10 min", "who can read secrets?"),
    "Change": ("scale checkout to 3", "restart cart", "roll it back"),
    "Or paste": ("kubectl get pods -A",),
}


@commands(
    "(use|switch to|work in) [the] {place} [{place}] [from now on|for this thread|here]",
    "(use|switch to|work in) [the] (cluster|context) {cluster:name} [[and] [namespace|ns] {namespace:name}]",
    "(use|switch to|work in) [the] [{place}] ((namespace|ns) {namespace:name} | {namespace:name} namespace)",
    "(use|switch to|work in) [the] {cluster:name} (cluster|context)",
    "(set|switch|change) [the] ((namespace|ns) to {namespace:name} | (cluster|context) to {cluster:name})",
    "use everywhere:(all namespaces)",
    example="use prod-eu shop",
)
def use(said: Match) -> Outcome:
    """A new cluster does not keep the old one's namespace, and "it" is forgotten."""
    context, place = said.context, said.place
    namespace = place.namespace or (None if place.cluster or place.everywhere else said.around.thread.namespace)
    note(context.runtime, context.request, ThreadState(cluster=context.cluster, namespace=namespace))
    namespace = namespace or said.around.context.access.default_namespace
    return say("This thread is now about ", bold(context.cluster), f", namespace {namespace}." if namespace else ".")


@reads(
    "help [commands] | commands | usage help | what can (you|i) (do|ask|say) | what do you do | (who|what) are you",
    "how (do|can) i use (you|this) | how (does this|do you) work | hi | hello | hey | good morning | ping",
    example="help",
)
def show_help(said: Match) -> Outcome:
    if said.place.namespace:
        raise NoMatch
    lines = [(bold(f"{title}: "), *_listed(examples)) for title, examples in _EXAMPLES.items()]
    opening = paragraph("Ask in plain words, kubectl syntax or YAML. A change runs only once it is approved.")
    buttons = (
        Button(label="What's wrong?", action="what is wrong?"),
        Button(label="My permissions", action="my permissions"),
    )
    return Reply(headline="Kubehand", parts=(opening, Bullets(lines=tuple(lines)), _standing(said)), buttons=buttons)


@reads(
    "whoami | who am i | where am i | my identity | who (approves|can approve) [changes|change] | approvers",
    "(clusters|contexts) & [use|access|connected|configured|manage|talk]",
    "(which|what|current) (cluster|context|namespace) [using|use|connected|talking]",
    example="whoami",
)
def whoami(said: Match) -> Outcome:
    return Reply(headline="You, here", parts=(_standing(said),))


@reads("(thanks|thank you|cheers) [a lot|so much|very much]", example="thanks")
def thanks(said: Match) -> Outcome:
    return say("You're welcome.") if said.context.request.text.lower().count(" ") < 4 else None


def _listed(examples: tuple[str, ...]) -> Line:
    return tuple(piece for example in examples for piece in (" · ", code(example)))[1:]


def _standing(said: Match) -> Bullets:
    context, usual = said.context, said.place.cluster or said.around.usual_cluster
    scope, model = context.access.scope, context.runtime.settings.model
    clusters = [f"{name} (in use)" if name == usual else name for name in said.around.clusters.values()]
    choosing = ". Add “in CLUSTER” to a message, or say “use CLUSTER”" * (len(clusters) > 1)
    namespaces = "all that your RBAC allows" if scope.unlimited else series(scope.namespaces)
    facts = {
        "You are": _identity(context),
        "Clusters": (series(clusters) or "none") + choosing,
        "Namespaces": namespaces + (f"; {context.namespace} unless you name another" if context.namespace else ""),
        "Approval": _approvers(context, [*said.around.clusters.values()]),
        "Model": f"{model}, for anything I do not know by rule"
        if model
        else "none, so only wording that I know by rule",
    }
    return Bullets(lines=tuple((bold(f"{title}: "), fact) for title, fact in facts.items()))


def _identity(context: Context) -> str:
    caller = context.access.caller
    if identity := caller.identity:
        groups = f" in {series(identity.groups)}" if identity.groups else ""
        return f"{caller.name}, acting as the Kubernetes user {identity.user}{groups}"
    with suppress(KubehandError):  # help is most wanted when the cluster cannot be reached
        return f"{caller.name}, acting as the kubeconfig's user {context.reader.whoami()['username']}"
    return f"{caller.name}, acting as the kubeconfig's user"


def _approvers(context: Context, clusters: list[str]) -> str:
    config, scope = context.runtime.config(), context.access.scope
    if config is None:
        return "you approve your own changes"
    rules = [
        rule
        for rule in config.rules
        if any(matches(rule.clusters, name) for name in clusters)
        and (
            any(map(scope.allows, rule.namespaces)) or any(matches(rule.namespaces, each) for each in scope.namespaces)
        )
    ]
    more = f"; and {len(rules) - MAX_RULES} more rules" if len(rules) > MAX_RULES else ""
    return "; ".join(_rule(rule, context) for rule in rules[:MAX_RULES]) + more or "no rule allows changes from here"


def _rule(rule: Rule, context: Context) -> str:
    what = f"{'/'.join(rule.risk)}-risk " * bool(rule.risk) + (series(rule.verbs, "or") or "changes")
    for word, patterns in (("of", rule.kinds), ("in", rule.namespaces), ("on", rule.clusters)):
        what += f" {word} {series(patterns, 'or')}" * ("*" not in patterns)
    if rule.deny:
        return f"{what}: not allowed"
    own = " (you count, for your own too)" if rule.self_approval else " (you count, but not for your own)"
    return (
        f"{what}: {rule.approvals} of {', '.join(rule.approvers)}{own * context.access.caller.is_among(rule.approvers)}"
    )

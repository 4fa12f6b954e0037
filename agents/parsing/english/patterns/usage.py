"""CPU and memory in use, PromQL, and the alerts that are firing."""

from agents.parsing.english.kinds import RUNNING
from agents.parsing.english.match import Match
from agents.parsing.english.pattern import Outcome, reads

_WHAT = "[by] (memory:<memory>|cpu:<cpu>) [and (<memory>|<cpu>)|or (<memory>|<cpu>)] | cpu/memory | cpu/mem"
_USING = """usage|use|uses|using|used|utilisation|utilization|consumption|consuming|consume|consumes|eating|eats
    |hogging|hog|hogs
    |burning|chewing|taking|consumers|consumer|users|hungry|heavy|stats|metrics|footprint|pressure|free|left|headroom"""
_MOST = "most|top [{limit:number}]|highest|biggest|heaviest|largest|high|how much|so much|too much|a lot|sorted|sort"
_OF = "of:(pods|pod|containers|container|nodes|node) | (per|by|each) of:(pod|container|node) | cluster"
_NEAR = "(close|closest|near|nearest|nearing|hitting|approaching) [it] [<memory>|<cpu>] (limit|limits)"


@reads(
    f"({_WHAT}) & [{_USING}] & [{_MOST}] & [{_OF}] & [{{target}}] & [who] & [{_NEAR}]",
    f"""([resource] (usage|utilisation|utilization|consumption)|metrics|top [{{limit:number}}]|(how) (busy|loaded
        |full)|busiest|load
        |capacity|headroom|resource hogs|resources (using|use|used|uses|consuming)|(using|eating
        |hogging) [most] resources
        |{_NEAR}) & [{_OF}] & [{{target}}]""",
    "resources & {target} & (using|use|uses|consuming) & [how (much|many)]",
    example="what's using the most memory?",
)
def usage(match: Match) -> Outcome:
    of = match.get("of", "nodes" if match.says("capacity", "free", "left", "headroom", "cluster") else "pods")
    of = of.removesuffix("s") + "s"
    by_cpu = "memory" not in match and ("cpu" in match or match.says("busy", "busiest", "load", "loaded", "cpu"))
    ranking = {"sort": "cpu" if by_cpu else "memory", "limit": match.get("limit")}
    if "target" not in match or (match["target"].kind and not match["target"].name):
        return match.call("metrics", of=of, **ranking)
    target = match.target((*RUNNING, "services", "nodes", "namespaces"))
    if target.kind == "Namespace":
        return match.call("metrics", of=of, namespace=target.name, **ranking)
    if target.kind != "Node":
        return match.call("metrics", target, of="containers" if of == "containers" else "pods", **ranking)
    about_its_pods = match.says("most", "top", "eating", "hogging", "who")  # which the tool cannot single out
    return None if about_its_pods else match.call("metrics", target, of="nodes", **ranking)


@reads(
    "(alerts|alert|alarms|alerting|firing|paging) & [firing|active|open|going off|ringing] & [prometheus] & [cluster]",
    example="any alerts firing?",
)
def alerts(match: Match) -> Outcome:
    return match.call("promql", namespace=match.place.namespace or "*" * match.place.everywhere)


@reads(
    "[run] (promql|query [prometheus]|prometheus [query]) {query:quoted} & [<window>]",
    example="promql `up == 0`",
)
def query(match: Match) -> Outcome:
    return match.call("promql", query=match["query"], since=match.get("since"), namespace=match.place.namespace or None)

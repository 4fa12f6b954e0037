"""CPU and memory in use, PromQL, and the alerts that are firing."""

from typing import Any

from agents.parsing.english.kinds import RUNNING
from agents.parsing.english.match import Match, kind_of
from agents.parsing.english.pattern import Outcome, reads
from tool_store.metrics.promql import Promql, promql
from tool_store.metrics.tool import Metrics, metrics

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
def usage(said: Match) -> Outcome:
    of = said.get("of", "nodes" if said.says("capacity", "free", "left", "headroom", "cluster") else "pods")
    where: dict[str, Any] = {"of": of.removesuffix("s") + "s"}
    if "target" in said and (said["target"].name or not said["target"].kind):
        target = said.target((*RUNNING, "services", "nodes", "namespaces"))
        by_kind: dict[str, dict[str, Any]] = {
            "Node": {"of": "nodes", "names": [target.name]},
            "Namespace": {**where, "namespace": target.name},
        }
        where = by_kind.get(
            target.kind,
            {
                "of": "containers" if "container" in of else "pods",
                "names": [f"{kind_of(target)}/{target.name}"],
                "namespace": target.namespace,
            },
        )
        if target.kind == "Node" and said.says("most", "top", "eating", "hogging", "who"):
            return None  # that asks about the pods on it, which the tool cannot single out
    by_cpu = "cpu" in said or said.says("busy", "busiest", "load", "loaded", "cpu")
    return metrics(
        Metrics.model_validate(
            {**where, "sort": "cpu" if by_cpu and "memory" not in said else "memory", "limit": said.get("limit", 15)}
        )
    )


@reads(
    "(alerts|alert|alarms|alerting|firing|paging) & [firing|active|open|going off|ringing] & [prometheus] & [cluster]",
    example="any alerts firing?",
)
def alerts(said: Match) -> Outcome:
    return promql(Promql(namespace=said.place.namespace))


@reads(
    "[run] (promql|query [prometheus]|prometheus [query]) {query:quoted} & [<window>]",
    example="promql `up == 0`",
)
def query(said: Match) -> Outcome:
    return promql(Promql(query=said["query"], since=said.get("since")))

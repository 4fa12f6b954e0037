"""Logs and events."""

from agents.parsing.english.kinds import RUNNING
from agents.parsing.english.match import Match, kind_of, selector_in
from agents.parsing.english.pattern import Outcome, reads
from tool_store.logs.tool import Logs, logs
from tool_store.read.events import Events, events

_LOGS = """[pod|container|app|application] (logs|log) [lines|output|entries|messages]|output|stdout|stderr|logging
    |logged|printing|tail"""
_OPTIONS = """[{target}] & [<window>] & [<recently>|summarise|summarize|summary|tail|read
    |say|saying|says|follow|stream|open]
    & [[last|latest] {tail:number} [log] [lines]] & [<container>|container]
    & [previous:([previous|prev|crash|crashed|prior|dead] (previous|prev|crash|crashed|prior|dead) [container|run
    |instance]
        | before [the|it] [last] (crash|crashed|restart|restarted|died))]"""
_ERRORS = """[only] errors:(error|errors|exceptions|exception|failures|panics|stack (trace|traces)|stacktrace
    |stacktraces) [only]"""
_CONTAINING = (
    "(containing|contain|matching|mentioning|mention|mentions [of]|grep [for]|with [the] (word|text)) {contains:value}"
)


@reads(
    f"""({_LOGS}) & {_OPTIONS} & [{_ERRORS} | {_CONTAINING} | {{contains:quoted}} | {{contains:status}}]
        & [[with|labelled|labeled] [label] {{pairs}}]""",
    "[last|latest] {tail:number} lines & [{target}] & [<container>]",
    f"""(grep|search|scan|filter) [through] [({_LOGS}) & [{{target}}]
        | {{target}}] for ({{contains:value}}|{{phrase:text}}) & [<window>]""",
    f"(grep|search) [for] {{contains:value}} (in|from) ([{_LOGS}] & {{target}}) & [<window>]",
    f"{_ERRORS} (in|from|for|on) {{target}} & [<window>] & [<recently>]",
    f"{{target}} {_ERRORS} & [<window>] & [<recently>]",
    example="logs for checkout, last 10 min",
)
def show_logs(said: Match) -> Outcome:
    name = namespace = ""
    selector = selector_in(said)
    if "target" in said or not (selector or said.place.namespace):
        target = said.target((*RUNNING, "services", "namespaces"))
        name, namespace = f"{kind_of(target)}/{target.name}", target.namespace
        if target.kind == "Namespace":
            name, namespace = "", target.name
    contains = said.text("phrase") if "phrase" in said else said.get("contains", "")
    errors = "errors" in said or contains.lower() in ("errors", "exceptions")
    if contains.endswith("s") and contains[:-1].isdigit():
        contains = contains[:-1]
    options = {"container": said.get("container", ""), "since": said.get("since"), "tail": said.get("tail")}
    filters = {"errors": errors, "contains": "" if errors else contains, "previous": "previous" in said}
    return logs(Logs(names=(name,) if name else (), namespace=namespace, selector=selector, **options, **filters))


@reads(
    """(events|event|warnings:(warnings|warning [events]|(error|bad|abnormal) events)) & [{target}] & [<recently>]
        & [<window>] & [only|cluster|happened]""",
    example="events for checkout",
)
def show_events(said: Match) -> Outcome:
    if "since" in said:
        said.remarks.append("These are all that the cluster still has, with the newest last.")
    if "target" not in said:
        return events(Events(errors="warnings" in said))
    target = said.target()
    if target.kind == "Namespace":
        return events(Events(namespace=target.name, errors="warnings" in said))
    about = {"kind": kind_of(target), "names": [target.name], "namespace": target.namespace}
    return events(Events.model_validate({**about, "errors": "warnings" in said, "with_pods": True}))

"""What is wrong, what changed, and "fix it"."""

import re

from agents.parsing.candidate import NoMatch
from agents.parsing.english.kinds import WORKLOAD, kind_called
from agents.parsing.english.match import Match
from agents.parsing.english.pattern import Outcome, changes, reads
from agents.turn import perform
from core.ref import Ref
from core.reply import Reply
from core.tool_call import call
from tool_store.diagnosis.diagnose import Diagnose, diagnose
from tool_store.diagnosis.timeline import Timeline, timeline

_WHAT = "[{target} | {kind} | all:(cluster|things|system|platform|everything|anything|something)]"
_WHY = (
    "why | how come | [root] (cause|causing|caused|causes) | explain [why] | (figure|work) out [why] | understand why"
)
_LOOK = """diagnose | debug | troubleshoot | investigate | triage | analyse | analyze | rca | root cause | dig
    | diagnosis
    | diagnostics | look (at|into) | (take|have) a look | check [on|up on] | [health|sanity] check | healthcheck
    | health"""
_ASIDES = """[keep|keeps|kept|constantly|always|suddenly|randomly|totally|completely|super|very|pretty|kind of|started
    |stays|sitting]
    & [users|customers|people|i think|apparently] & [seeing|reporting|report|complaining|say|saying|hitting|says]
    & [<window> | <recently> | (since|after) [last|latest] <release> | all the time | anymore | any more | properly
    | state | lot | lots]"""


@reads(
    f"""(<trouble>|<errors>) & {_WHAT} & [{_WHY}] & [<trouble>|<errors>] & [{_LOOK}|going on|happening|what is up]
        & {_ASIDES}""",
    f"""({_WHY}) & {{target}} & [not|no] & (<working>|restart|restarts|endpoints|(0|no|zero) (pods|replicas
        |endpoints)) & [<window>]""",
    f"({_LOOK}) & {_WHAT} & [{_LOOK}] & [run]",
    "(can not|unable to) (reach|connect to|access|hit|get to|talk to) {target} & [why] & [users|customers|people]",
    "{target} (has|have) (no|0|zero) [ready] (endpoints|pods|replicas) & [why]",
    "(why|how come) [{target}]",
    example="why is checkout failing?",
    broad=True,
)
def what_is_wrong(said: Match) -> Outcome:
    if said.says("did") and said.says("you"):
        return None
    return _diagnosis(said)


@reads(
    f"""(is|are|does|do|did|has|whether|if|make sure|confirm|verify) & {_WHAT} & (<fine>|recover|running [<fine>])
        & [yet]""",
    f"{_WHAT} <fine> & [yet] & asked:(everything|all|cluster)",
    f"how (is|are) {_WHAT} & [doing|holding up|looking|going]",
    f"(status|state|sitrep|overview|summary|rundown|situation) & {_WHAT} & [health|overall|report|update|check]",
    f"what (is|was) (going on|happening|up|the (matter|deal|story)) & {_WHAT}",
    """(anything|something|what) & [should|need to|needs] (worry|worried|attention|know about|concerned) & [should]
        & [{target}]""",
    "{target} (ok|okay|healthy|up|alive|fine|good)",
    example="is everything ok in shop?",
    broad=True,
)
def how_is_it(said: Match) -> Outcome:
    if said.says("what", "which") and said.says("running") and not said.says("status"):
        return None  # "what is running?" asks for a list
    return _diagnosis(said)


@reads("evidence & [{target} | all:(everything)]", example="evidence for checkout")
def evidence(said: Match) -> Outcome:
    return _diagnosis(said, detailed=True)


@reads(
    """(changed|change|changes|changelog|timeline|different|happened|modified|touched|touch
        | what [was|got|has been|did we] (deployed|deploy|released|shipped|rolled out|went out) [<recently>|<window>]
        | (recent|latest|last|any) (deploys|rollouts|releases) | (anyone|someone|anybody|somebody) (deploy|deployed)
        ) & asks:(what|who|any|anything|anyone|anybody|someone|somebody|something|recent|latest|show|list|has|did)
        & [{target}|cluster] & [<window>] & [<recently>]""",
    """(changes|changelog|timeline|(recent|latest|last) (deploys|rollouts|releases)) & [{target}] & [<window>]
        & [<recently>]""",
    "what (deployed|released|shipped|rolled out|went out|deploy) & (<window>|<recently>) & [{target}]",
    example="what changed in shop?",
)
def what_changed(said: Match) -> Outcome:
    if re.search(r"(?i)\b(you|kubehand) (just )?change", said.context.request.text):
        return None  # "what did you change?" is for the audit log
    if said.says("happened") and "target" in said and "since" not in said:
        return _diagnosis(said)
    window = {"since": max(60, said["since"])} if "since" in said else {}
    return timeline(Timeline.model_validate({**_about(said, follow=not said.place.namespace), **window}))


@changes(
    "(fix|repair|mend|remediate) [{target}]",
    "(apply|propose|do|go with) (the|that|your) [suggested|proposed|recommended] fix",
    example="fix it",
)
def fix(said: Match) -> Outcome:
    """The fix that was just offered; or else the best one of a fresh diagnosis, which is shown with it."""
    named = said.get("target") and said["target"].name
    offer = () if named or said.antecedent or any(said.place) else said.around.thread.fix
    return perform(said.context, offer or [call("fix", said.target())])


def _of(target: Ref) -> dict[str, object]:
    return {"kind": target.kind.lower(), "names": [target.name], "namespace": target.namespace}


def _about(said: Match, follow: bool) -> dict[str, object]:
    """With nothing named, a question is about the thread's subject if `follow`, or else about the whole place."""
    if "target" in said:
        if not said["target"].name and not said.around.thread.subject:
            if said["target"].kind:
                raise NoMatch
            return {}
        return _of(said.target())
    if "kind" in said:
        general = said["kind"] in (WORKLOAD, "pods", "services")
        return {} if general else {"kind": said.context.reader.resource(said.kind()).singular}
    thread = said.around.thread
    return _of(said.target()) if follow and "all" not in said and thread.subject and thread.subject_is_fresh else {}


def _diagnosis(said: Match, detailed: bool = False) -> Outcome:
    about = _about(said, follow=not any(said.place))
    if (
        said.get("all") in ("cluster", "everything")
        and not said.place.namespace
        and (detailed or said["all"] == "cluster")
    ):
        about["namespace"] = "*"
    turn = perform(said.context, [diagnose(Diagnose.model_validate({**about, "detailed": detailed}))])
    problems = [each for each in (turn.reply or Reply()).findings if each.severity == "problem"]
    if len(problems) == 1 and (not about.get("names") or about["kind"] == "namespace"):
        said.found.clear()
        if kind := kind_called(problems[0].kind.lower()):
            resource, only = said.context.reader.resource(kind), problems[0]
            said.found.append(
                Ref(api_version=resource.api_version, kind=only.kind, namespace=only.namespace, name=only.name)
            )
    return turn

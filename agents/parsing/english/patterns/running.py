"""Things done once: a command in a container, a CronJob ahead of time, a verdict on a certificate request."""

import re
import shlex

from agents.parsing.english.kinds import ROLLING
from agents.parsing.english.match import Match, kind_of
from agents.parsing.english.names import NoMatch
from agents.parsing.english.pattern import Outcome, changes
from core.errors import KubehandError
from tool_store.change.certificate import Certificate, certificate
from tool_store.change.running import Exec, RunCronJob, exec, run_cronjob

_COMMAND = "[the command] {command} "
_IN = "[[in] <container>]"


@changes(
    f"(run|exec|execute) {_COMMAND} (in|on|inside|from) [a|one] [pod of|of] {{target}} {_IN}",
    f"exec (into|in) {{target}} {_IN} [and] [run] {_COMMAND}",
    f"(in|inside) {{target}} {_IN} (run|exec|execute) {_COMMAND}",
    example="run `df -h` in checkout",
)
def run_command(said: Match) -> Outcome:
    target, line = said.target((*ROLLING, "pods")), said["command"]
    try:
        command = ("sh", "-c", line) if re.search(r"[|&;<>$*]", line) else tuple(shlex.split(line))
    except ValueError:
        raise KubehandError("That command leaves a quote open.") from None
    if not command or not target.namespace or said["target"].plural:
        return None
    where = {"kind": kind_of(target), "names": [target.name], "namespace": target.namespace}
    return exec(Exec.model_validate({**where, "container": said.get("container", ""), "command": command}))


@changes(
    "[manually] (run|trigger|kick off|start|rerun|re-run|fire [off]) {target} [manually|once]",
    "(create|start|run) a job from {target}",
    example="run the backup cronjob now",
)
def run_now(said: Match) -> Outcome:
    mention = said["target"]
    if mention.kind == "jobs.batch":
        mention = mention._replace(kind="cronjobs.batch")
    try:
        target = said.target(("cronjobs.batch",), mention)
    except NoMatch as miss:
        raise miss if mention.kind or miss.choices else NoMatch() from None  # "run the tests"
    return (
        run_cronjob(RunCronJob(names=(target.name,), namespace=target.namespace)) if target.kind == "CronJob" else None
    )


@changes(
    "action:(approve|deny) [the] (csr|certificate [signing] [request]|cert) {name}",
    "action:(approve|deny) [the] {name} (csr|certificate [signing] request)",
    example="approve the certificate request alice",
)
def decide_certificate(said: Match) -> Outcome:
    return None if said.place.namespace else certificate(Certificate(action=said["action"], names=(said["name"],)))

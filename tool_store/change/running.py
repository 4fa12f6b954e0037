"""Running something once: a command in a container, or a CronJob ahead of its schedule."""

import secrets

from pydantic import Field

from cluster.objects import default_container, dig, is_ready, name_of
from cluster.operations import Create, Exec
from core.errors import KubehandError
from core.ref import Ref
from core.wording import series
from tool_store.arguments import NO_SELECTORS, Hidden, Selection
from tool_store.context import Context
from tool_store.read.selection import one
from tool_store.result import Proposal
from tool_store.tool import tool


class ExecArguments(Selection):
    unsupported = NO_SELECTORS

    kind: str = "pod"
    names: tuple[str, ...] = Field(min_length=1)
    container: str = ""
    command: tuple[str, ...] = Field(min_length=1)
    timeout: Hidden[int] = Field(30, gt=0, le=300)


@tool
def exec(context: Context, arguments: ExecArguments) -> Proposal:
    """Run one command (argv, no shell) in a pod, or in one pod of a workload. It needs approval."""
    owner = one(context, *arguments.kind_and_name(), arguments.namespace)
    pods = context.reader.pods_of(owner)
    live = [pod for pod in pods if not dig(pod, "metadata", "deletionTimestamp")] or pods
    running = [pod for pod in live if dig(pod, "status", "phase") == "Running"]
    if not running and not (pods and arguments.container):  # an init container runs while its pod is pending
        raise KubehandError(f"{Ref.of(owner)} has no running container to run that in.")
    pod = max(running or live, key=is_ready)
    fields = ("containers", "initContainers", "ephemeralContainers")
    names = [each["name"] for field in fields for each in pod["spec"].get(field) or ()]
    container = arguments.container or default_container(pod)
    if container not in names:
        raise KubehandError(f"{Ref.of(pod)} has no container {container}; it has {series(names)}.")
    command, timeout = arguments.command, arguments.timeout
    return Proposal((Exec(target=Ref.of(pod), container=container, command=command, timeout=timeout),))


class RunCronJob(Selection):
    unsupported = NO_SELECTORS

    kind: Hidden[str] = "cronjobs.batch"
    names: tuple[str, ...] = Field(min_length=1)
    job_name: Hidden[str] = ""


@tool
def run_cronjob(context: Context, arguments: RunCronJob) -> Proposal:
    """Start a Job from a CronJob now."""
    cronjob = one(context, *arguments.kind_and_name(), arguments.namespace)
    source = Ref.of(cronjob)
    if source.kind != "CronJob":
        raise KubehandError(f"{source} is not a CronJob.")
    template, name = cronjob["spec"]["jobTemplate"], f"{name_of(cronjob)[:48]}-manual-{secrets.token_hex(2)}"
    annotations = {
        "cronjob.kubernetes.io/instantiate": "manual",
        **dig(template, "metadata", "annotations", default={}),
    }
    owner = {"apiVersion": source.api_version, "kind": source.kind, "name": source.name}
    metadata = {
        "labels": dig(template, "metadata", "labels", default={}),
        "annotations": annotations,
        "ownerReferences": [{**owner, "uid": cronjob["metadata"]["uid"], "controller": True}],
    }
    target = Ref(api_version="batch/v1", kind="Job", namespace=source.namespace, name=arguments.job_name or name)
    return Proposal((Create(target=target, body={"metadata": metadata, "spec": template["spec"]}, copied_from=source),))

"""Workloads made from flags, field for field as kubectl makes them."""

import re

from agents.parsing.kubectl.command import Command, verb
from agents.parsing.kubectl.flags import pair
from agents.parsing.kubectl.verbs.building import manifest, number_or_name, present, selector_from
from agents.parsing.kubectl.verbs.changes import TERMINAL, create, refuse_interactive
from core.errors import KubehandError, Refusal
from core.ref import Ref
from core.tool_call import ToolCall, call
from core.values import Json

_IMAGE = "NAME --image=IMAGE [-- COMMAND…]"


@verb("create deployment, create deploy", _IMAGE, "image= replicas|r= port=", changes=True)
def _deployment(command: Command) -> ToolCall:
    [name] = command.exactly(1)
    command.required("image")
    containers: list[Json] = [{"name": _container_name(image), "image": image} for image in command.items("image")]
    if len(containers) != 1 and (command.tail or not containers):
        raise command.misuse("A command goes with exactly one image.")
    containers[0] |= present(command=[*map(str, command.tail)], ports=_ports(command))
    labels, replicas = {"app": name}, command.number("replicas")
    spec = {
        "replicas": 1 if replicas is None else replicas,
        "selector": {"matchLabels": labels},
        "template": {"metadata": {"labels": labels}, "spec": {"containers": containers}},
    }
    return create(command, manifest("apps/v1", "Deployment", name, labels, spec=spec))


def _container_name(image: str) -> str:
    return re.sub(r"[_.]", "-", re.split(r"[:@]", image.rpartition("/")[2])[0].lower())


def _ports(command: Command) -> list[Json]:
    return [{"containerPort": port}] if (port := command.number("port", least=1)) else []


@verb("create job", f"{_IMAGE}, or NAME --from=cronjob/NAME", "image= from=", changes=True)
def _job(command: Command) -> ToolCall:
    [name] = command.exactly(1)
    if source := command.text("from"):
        if command.tail:
            raise command.misuse("A job made from a CronJob takes no command.")
        namespace = command.naming("cronjobs.batch", source)["namespace"]
        command.written.append(Ref(api_version="batch/v1", kind="Job", namespace=namespace, name=name))
        return call("run_cronjob", names=[source], namespace=namespace, job_name=name)
    return create(command, manifest("batch/v1", "Job", name, spec=_job_spec(command, name, "Never")))


@verb("create cronjob, create cj", f"{_IMAGE} --schedule='0 * * * *'", "image= schedule= restart=", changes=True)
def _cronjob(command: Command) -> ToolCall:
    [name] = command.exactly(1)
    job = {
        "metadata": {"name": name},
        "spec": _job_spec(command, name, command.choice("restart", "OnFailure", "Never")),
    }
    spec = {"schedule": command.required("schedule"), "jobTemplate": job}
    return create(command, manifest("batch/v1", "CronJob", name, spec=spec))


def _job_spec(command: Command, name: str, restart: str) -> Json:
    container = present(name=name, image=command.required("image"), command=[*map(str, command.tail)])
    return {"template": {"spec": {"containers": [container], "restartPolicy": restart}}}


@verb(
    "run",
    _IMAGE,
    "image= env= labels|l= annotations= port= restart= command image-pull-policy= privileged expose",
    changes=True,
    harmless=f"{TERMINAL} pod-running-timeout=",
)
def _run(command: Command) -> ToolCall:
    [name] = command.exactly(1)
    example = "kubectl run NAME --image=IMAGE --restart=Never -- COMMAND, then kubectl logs NAME"
    refuse_interactive(command.tail, example)
    if not command.tail and (command.on("stdin") or command.on("tty")):
        raise Refusal(f"Chat has no terminal to attach to. Give the pod a command: {example}")
    container = present(
        name=name,
        image=command.required("image"),
        env=[dict(zip(("name", "value"), pair(each, "--env"), strict=True)) for each in command.each("env")],
        ports=_ports(command),
        imagePullPolicy=command.choice("image-pull-policy", "", "Always", "IfNotPresent", "Never"),
        securityContext={"privileged": True} if command.on("privileged") else None,
        **{"command" if command.on("command") else "args": [*map(str, command.tail)]},
    )
    spec = {"containers": [container], "restartPolicy": command.choice("restart", "Always", "OnFailure", "Never")}
    pod = manifest("v1", "Pod", name, command.pairs("labels") or {"run": name}, spec=spec)
    pod["metadata"] |= present(annotations=dict(pair(each, "--annotations") for each in command.each("annotations")))
    return create(command, pod, *([_service_for(command, pod)] if command.on("expose") else []))


def _service_for(command: Command, pod: Json) -> Json:
    if not (port := command.number("port", least=1)):
        raise KubehandError("--expose needs --port.")
    spec = {"selector": pod["metadata"]["labels"], "ports": [{"port": port, "protocol": "TCP", "targetPort": port}]}
    return manifest("v1", "Service", pod["metadata"]["name"], command.pairs("labels"), spec=spec)


@verb("autoscale", "KIND/NAME --max=N [--min=N] [--cpu=80%]", "min= max= cpu-percent= cpu= memory= name=", changes=True)
def _autoscale(command: Command) -> ToolCall:
    command.required("max")
    percent = command.number("cpu-percent", least=1)
    goals = present(cpu=f"{percent}%" if percent else command.text("cpu"), memory=command.text("memory"))
    metrics = [{"type": "Resource", "resource": {"name": key, "target": _goal(key, goals[key])}} for key in goals]
    bounds = present(minReplicas=command.number("min", least=1), maxReplicas=command.number("max", least=1))
    made = []
    for target in map(Ref.of, command.lookup.objects(**command.selection(default_kind="deployment"))):
        if "scale" not in command.lookup.kind(f"{target.kind}.{target.group}").subresources:
            raise KubehandError(f"A {target.kind} has no replicas to scale; Deployments and StatefulSets do.")
        reference = {"apiVersion": target.api_version, "kind": target.kind, "name": target.name}
        spec = present(scaleTargetRef=reference, **bounds, metrics=metrics)
        made.append(manifest("autoscaling/v2", "HorizontalPodAutoscaler", command.text("name", target.name), spec=spec))
        made[-1]["metadata"]["namespace"] = target.namespace
    return create(command, *made)


def _goal(resource: str, text: str) -> Json:
    if re.fullmatch(r"\d{1,6}%", text):
        return {"type": "Utilization", "averageUtilization": int(text[:-1])}
    unit = ("m" if resource == "cpu" else "Mi") if text.isdigit() else ""
    return {"type": "AverageValue", "averageValue": text + unit}


@verb(
    "create poddisruptionbudget, create pdb",
    "NAME --selector=SELECTOR --min-available=N, or --max-unavailable=N",
    "selector= min-available= max-unavailable=",
    changes=True,
)
def _budget(command: Command) -> ToolCall:
    [name] = command.exactly(1)
    bound = present(minAvailable=command.text("min-available"), maxUnavailable=command.text("max-unavailable"))
    if len(bound) != 1:
        raise command.misuse()
    spec: Json = {key: number_or_name(text) for key, text in bound.items()}
    spec["selector"] = selector_from(command.required("selector"))
    return create(command, manifest("policy/v1", "PodDisruptionBudget", name, spec=spec))

"""Services and Ingresses made from flags."""

import re

from agents.parsing.kubectl.command import Command, verb
from agents.parsing.kubectl.flags import pair
from agents.parsing.kubectl.verbs.building import manifest, number_or_name, present
from agents.parsing.kubectl.verbs.changes import create
from cluster.kinds import SCALABLE
from cluster.objects import dig, name_of, namespace_of, pod_spec
from core.errors import KubehandError
from core.ref import Ref
from core.tool_call import ToolCall
from core.values import Json
from core.wording import shorten

_TYPES = ("ClusterIP", "NodePort", "LoadBalancer", "ExternalName")
_TCP = "NAME --tcp=PORT:TARGET"
_RULE = re.compile(r"([\w*.-]*+)(/[^=]*+)=([\w-]++:[\w-]++)(,tls(?:=([\w.-]*+))?)?")


@verb("create service clusterip, create svc clusterip", _TCP, "tcp= clusterip=", changes=True)
@verb("create service nodeport, create svc nodeport", _TCP, "tcp= node-port=", changes=True)
@verb("create service loadbalancer, create svc loadbalancer", _TCP, "tcp=", changes=True)
@verb(
    "create service externalname, create svc externalname",
    "NAME --external-name=HOST",
    "tcp= external-name=",
    changes=True,
)
def _service(command: Command) -> ToolCall:
    [name] = command.exactly(1)
    ports = []
    for text in command.items("tcp"):
        port, _, target = text.partition(":")
        numbers = {"port": number_or_name(port), "targetPort": number_or_name(target or port)}
        if isinstance(numbers["port"], str):
            raise command.misuse()
        ports.append(
            present(name=text.replace(":", "-"), protocol="TCP", **numbers, nodePort=command.number("node-port"))
        )
    spec = present(
        type=next(each for each in _TYPES if command.verb.name.endswith(each.lower())),
        selector={"app": name},
        ports=ports,
        clusterIP=command.text("clusterip"),
        externalName=command.text("external-name"),
    )
    return create(command, manifest("v1", "Service", name, {"app": name}, spec=spec))


@verb(
    "expose",
    "KIND/NAME --port=PORT [--target-port=PORT] [--type=TYPE]",
    "port= target-port= name= type= protocol= selector= labels|l= session-affinity= "
    "cluster-ip= external-ip= load-balancer-ip=",
    changes=True,
)
def _expose(command: Command) -> ToolCall:
    # Here --selector is the Service's own, and does not choose what is exposed.
    selection = command.selection(default_kind="deployment") | {"selector": ""}
    return create(command, *(_exposing(command, obj) for obj in command.lookup.objects(**selection)))


def _exposing(command: Command, obj: Json) -> Json:
    spec = present(
        selector=command.pairs("selector") or _pod_labels(obj),
        ports=_ports(command, obj),
        type=command.choice("type", "", *_TYPES),
        clusterIP=command.text("cluster-ip"),
        externalIPs=command.items("external-ip"),
        loadBalancerIP=command.text("load-balancer-ip"),
        sessionAffinity=command.choice("session-affinity", "", "None", "ClientIP"),
    )
    if "ports" not in spec and spec.get("clusterIP") != "None":
        raise KubehandError(f"{Ref.of(obj)} declares no port; give one with --port.")
    labels = command.pairs("labels") or obj["metadata"].get("labels")
    service = manifest("v1", "Service", command.text("name", name_of(obj)[:63]), labels, spec=spec)
    service["metadata"]["namespace"] = namespace_of(obj)
    return service


def _pod_labels(obj: Json) -> Json:
    if obj["kind"] not in ("Pod", "Service", *SCALABLE):
        raise KubehandError(f"A {obj['kind']} cannot be exposed; a pod, a Service or a Deployment can.")
    selector: Json = dig(obj, "metadata", "labels") if obj["kind"] == "Pod" else dig(obj, "spec", "selector")
    if not selector or "matchExpressions" in selector:
        raise KubehandError(f"{Ref.of(obj)} has no plain labels for a Service to select; give --selector.")
    labels: Json = selector.get("matchLabels", selector)
    return labels


def _ports(command: Command, obj: Json) -> list[Json]:
    declared = [port for each in pod_spec(obj).get("containers", ()) for port in each.get("ports", ())]
    declared += dig(obj, "spec", "ports", default=[])
    found = [(each.get("containerPort") or each["port"], each.get("protocol", "TCP")) for each in declared]
    if given := command.number("port", least=1):
        found = [each for each in found if each[0] == given] or [(given, "TCP")]
    protocol, target = command.choice("protocol", "", "TCP", "UDP", "SCTP"), command.text("target-port")
    chosen = dict.fromkeys((port, protocol or own) for port, own in found)
    return [
        present(
            name=f"port-{number}" if len(chosen) > 1 else "",
            port=port,
            protocol=own,
            targetPort=number_or_name(target) or port,
        )
        for number, (port, own) in enumerate(chosen, 1)
    ]


@verb(
    "create ingress, create ing",
    "NAME --rule='host/path*=service:port[,tls[=secret]]'…",
    "rule= class= annotation= default-backend=",
    changes=True,
)
def _ingress(command: Command) -> ToolCall:
    [name] = command.exactly(1)
    paths: dict[str, list[Json]] = {}
    tls: dict[str, list[str]] = {}
    for rule in command.each("rule"):
        if not (match := _RULE.fullmatch(rule)):
            raise command.misuse(f'"{shorten(rule, 80)}" is not a rule.')
        host, path, backend, secured, secret = match.groups()
        style = "Prefix" if path.endswith("*") else "Exact"
        paths.setdefault(host, []).append({"path": path.rstrip("*"), "pathType": style, "backend": _backend(backend)})
        if secured and not any(host in hosts for hosts in tls.values()):
            tls.setdefault(secret or "", []).append(host)
    default = command.text("default-backend")
    if not (paths or default):
        raise command.misuse()
    spec = present(
        ingressClassName=command.text("class"),
        defaultBackend=default and _backend(default),
        rules=[present(host=host, http={"paths": each}) for host, each in paths.items()],
        tls=[present(hosts=[*filter(None, hosts)], secretName=secret) for secret, hosts in tls.items()],
    )
    ingress = manifest("networking.k8s.io/v1", "Ingress", name, spec=spec)
    ingress["metadata"] |= present(annotations=dict(pair(each, "--annotation") for each in command.each("annotation")))
    return create(command, ingress)


def _backend(text: str) -> Json:
    service, _, typed = text.partition(":")
    port = number_or_name(typed)
    return {"service": {"name": service, "port": {"number" if isinstance(port, int) else "name": port}}}

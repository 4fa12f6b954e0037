"""The API server's own PodSecurity admission is the judge of every verdict."""

import copy
import itertools
import json
import random
import ssl
import urllib.error
import urllib.request

from tool_store.security.standards import violations

RESTRICTED = {
    "metadata": {"name": "probe"},
    "spec": {
        "securityContext": {"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}},
        **{
            kind: [
                {
                    "name": kind.lower(),
                    "image": "lab.local/app:1",
                    "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}},
                }
            ]
            for kind in ("containers", "initContainers")
        },
    },
}
SHARED = [
    *({"runAsNonRoot": value} for value in (None, False, True)),
    *({"runAsUser": value} for value in (0, 1000)),
    *({"seccompProfile": value} for value in (None, {"type": "Unconfined"}, {"type": "RuntimeDefault"})),
    *({"appArmorProfile": {"type": value}} for value in ("Unconfined", "RuntimeDefault")),
    *(
        {"seLinuxOptions": value}
        for value in ({"type": "spc_t"}, {"type": "container_t"}, {"user": "u"}, {"level": "s0"})
    ),
]
CONTAINER = [
    *SHARED,
    {"privileged": True, "allowPrivilegeEscalation": True},
    {"privileged": False},
    {"allowPrivilegeEscalation": None},
    {"procMount": "Default"},
    *({"capabilities": {"drop": ["ALL"], "add": [name]}} for name in ("NET_BIND_SERVICE", "CHOWN", "NET_RAW")),
    *({"capabilities": value} for value in (None, {"drop": ["all"]})),
]
SYSCTLS = [{"sysctls": [{"name": name, "value": "1"}]} for name in ("kernel.msgmax", "net.ipv4.tcp_rmem")]
VOLUMES = [{"hostPath": {"path": "/"}}, {"nfs": {"server": "a", "path": "/"}}, {"emptyDir": {}}]
APP_ARMOR = "container.apparmor.security.beta.kubernetes.io/containers"
EDITS = [
    *((("spec", "securityContext"), each) for each in SHARED + SYSCTLS),
    *((("spec", kind, 0, "securityContext"), each) for kind in ("containers", "initContainers") for each in CONTAINER),
    *((("spec",), {field: True}) for field in ("hostPID", "hostIPC", "hostNetwork")),
    *((("spec",), {"volumes": [{"name": "v", **each}]}) for each in VOLUMES),
    *((("spec", "containers", 0), {"ports": [{"containerPort": 80, "hostPort": port}]}) for port in (0, 80)),
    (("spec", "containers", 0), {"livenessProbe": {"httpGet": {"port": 80, "host": "elsewhere"}}}),
    (("spec", "containers", 0), {"lifecycle": {"preStop": {"httpGet": {"port": 80, "host": "elsewhere"}}}}),
    *((("metadata",), {"annotations": {APP_ARMOR: value}}) for value in ("unconfined", "localhost/mine")),
]
WINDOWS = (("spec",), {"os": {"name": "windows"}, "securityContext": {"runAsNonRoot": True}, "initContainers": []})
BARE = (("spec", "containers", 0), {"securityContext": {}})
COMBINATIONS = [
    [WINDOWS, BARE],
    [WINDOWS, BARE, (("spec",), {"hostNetwork": True, "securityContext": {"windowsOptions": {"hostProcess": True}}})],
    [(("spec",), {"hostUsers": False}), (("spec", "containers", 0, "securityContext"), {"procMount": "Unmasked"})],
]


def edited(edits):
    pod = copy.deepcopy(RESTRICTED)
    for path, fields in edits:
        target = pod
        for step in path:
            target = target[step]
        target.update(copy.deepcopy(fields))
    return pod


def test_every_verdict_is_the_one_that_admission_gives(lab, namespace):
    def admits(pod):
        url = f"{lab.server}/api/v1/namespaces/{namespace}/pods?dryRun=All"
        headers = {"Authorization": f"Bearer {lab.token_file.read_text().strip()}", "Content-Type": "application/json"}
        try:
            with opener.open(urllib.request.Request(url, json.dumps(pod).encode(), headers)):
                return True
        except urllib.error.HTTPError as error:
            return False if b"violates PodSecurity" in error.read() else None  # None: not a valid pod

    secure = urllib.request.HTTPSHandler(context=ssl.create_default_context(cafile=lab.ca_file))
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}), secure)
    pairs = random.Random(3).sample(list(itertools.combinations(EDITS, 2)), 60)
    pods = [edited(edits) for edits in ([], *([edit] for edit in EDITS), *COMBINATIONS, *pairs)]
    for level, forbidden in (("baseline", {"baseline"}), ("restricted", {"baseline", "restricted"})):
        lab.kubectl("label", "namespace", namespace, f"pod-security.kubernetes.io/enforce={level}", "--overwrite")
        canary = edited([(("spec",), {"hostPID": True})] if level == "baseline" else [BARE])
        lab.wait_for(lambda: admits(canary) is False)  # noqa: B023
        judged = [(pod, verdict) for pod in pods if (verdict := admits(pod)) is not None]
        print(level, len(judged), "pods judged,", sum(verdict for _, verdict in judged), "admitted")
        assert len(judged) > 0.95 * len(pods)
        assert [pod for pod, verdict in judged if verdict == any(v.level in forbidden for v in violations(pod))] == []

"""The Pod Security Standards of Kubernetes 1.34, for a pod or a pod template. The tests compare them with admission."""

from collections.abc import Callable, Iterator
from typing import Any, Literal, NamedTuple

from cluster.objects import containers, dig
from core.values import Json
from core.wording import series

Level = Literal["baseline", "restricted"]

_HARMLESS_CAPABILITIES = {
    *("AUDIT_WRITE", "CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "MKNOD", "NET_BIND_SERVICE"),
    *("SETFCAP", "SETGID", "SETPCAP", "SETUID", "SYS_CHROOT"),
}
_SAFE_SYSCTLS = {
    "kernel.shm_rmid_forced",
    *(f"net.ipv4.{name}" for name in ("ip_local_port_range", "ip_local_reserved_ports", "ip_unprivileged_port_start")),
    *(f"net.ipv4.tcp_{name}" for name in ("syncookies", "fin_timeout", "rmem", "wmem")),
    *(f"net.ipv4.tcp_keepalive_{name}" for name in ("time", "intvl", "probes")),
    "net.ipv4.ping_group_range",
}
_SELINUX_TYPES = ("", "container_t", "container_init_t", "container_kvm_t", "container_engine_t")
_SAFE_VOLUMES = {
    *("configMap", "csi", "downwardAPI", "emptyDir", "ephemeral", "image", "persistentVolumeClaim", "projected"),
    *("secret", "name", "hostPath"),  # the last has a baseline check of its own
}
_PROFILES = ("RuntimeDefault", "Localhost")
_APP_ARMOR = "container.apparmor.security.beta.kubernetes.io/"


class Violation(NamedTuple):
    level: Level  # the weakest level that forbids it
    check: str
    detail: str


class _Pod:
    def __init__(self, pod: Json) -> None:
        self.spec: Json = pod.get("spec") or {}
        self.annotations: Json = dig(pod, "metadata", "annotations", default={})
        self.containers = [*containers(self.spec), *(self.spec.get("ephemeralContainers") or ())]
        self.volumes: list[Json] = self.spec.get("volumes") or []
        self.windows = dig(self.spec, "os", "name") == "windows"

    def own(self, *path: str) -> Any:
        return dig(self.spec, "securityContext", *path)

    def where(self, wrong: Callable[[Any], object], *path: str) -> list[str]:
        """Return the containers whose securityContext has a wrong value at `path`, which is `None` when unset."""
        return [each["name"] for each in self.containers if wrong(dig(each, "securityContext", *path))]

    def anywhere(self, wrong: Callable[[Any], object], *path: str) -> list[str]:
        """Return the pod and the containers in which this setting is set to a wrong value."""
        found = self.where(lambda value: value is not None and wrong(value), *path)
        return ["the pod", *found] if self.own(*path) is not None and wrong(self.own(*path)) else found

    def unset(self, *path: str) -> list[str]:
        return self.where(lambda value: value is None, *path) if self.own(*path) is None else []

    def added(self, allowed: set[str]) -> list[str]:
        added = [dig(each, "securityContext", "capabilities", "add", default=()) for each in self.containers]
        return sorted({name for names in added for name in names} - allowed)


def violations(pod: Json) -> list[Violation]:
    """Return the violations, worst first. `pod` has a `spec`, and may have `metadata`."""
    subject = _Pod(pod)
    levels: tuple[tuple[Level, Iterator[tuple[str, list[str]]]], ...] = (
        ("baseline", _baseline(subject)),
        ("restricted", _restricted(subject)),
    )
    return [
        Violation(level, check, series(list(dict.fromkeys(culprits)), limit=3))
        for level, checks in levels
        for check, culprits in checks
        if culprits
    ]


def _baseline(pod: _Pod) -> Iterator[tuple[str, list[str]]]:
    yield "privileged", pod.where(bool, "privileged")
    yield "Windows host process", pod.anywhere(bool, "windowsOptions", "hostProcess")
    yield "host paths", [volume["hostPath"]["path"] for volume in pod.volumes if "hostPath" in volume]
    yield "host namespaces", [field for field in ("hostPID", "hostIPC", "hostNetwork") if pod.spec.get(field)]
    yield "added capabilities", pod.added(_HARMLESS_CAPABILITIES)
    yield "unmasked /proc", pod.where(lambda mount: mount not in (None, "Default"), "procMount")
    yield "seccomp off", pod.anywhere(lambda kind: kind not in _PROFILES, "seccompProfile", "type")
    annotated = [
        key.removeprefix(_APP_ARMOR)
        for key, profile in pod.annotations.items()
        if key.startswith(_APP_ARMOR)
        and profile not in ("", "runtime/default")
        and not profile.startswith("localhost/")
    ]
    yield "AppArmor off", pod.anywhere(lambda kind: kind not in _PROFILES, "appArmorProfile", "type") + annotated
    yield "custom SELinux options", pod.anywhere(_is_custom_selinux, "seLinuxOptions")
    yield "unsafe sysctls", [each["name"] for each in pod.own("sysctls") or () if each["name"] not in _SAFE_SYSCTLS]
    ports = [port for each in pod.containers for port in each.get("ports") or ()]
    yield "host ports", [str(port["hostPort"]) for port in ports if port.get("hostPort")]
    yield "probes of other hosts", [host for each in pod.containers for host in _probed_hosts(each)]


def _restricted(pod: _Pod) -> Iterator[tuple[str, list[str]]]:
    yield "runs as user 0", pod.anywhere(lambda user: user == 0, "runAsUser")
    yield "may run as root", pod.anywhere(lambda given: not given, "runAsNonRoot") + pod.unset("runAsNonRoot")
    yield "restricted volume types", [kind for volume in pod.volumes for kind in volume if kind not in _SAFE_VOLUMES]
    if not pod.windows:
        yield "may gain privileges", pod.where(lambda allowed: allowed is not False, "allowPrivilegeEscalation")
        kept = pod.where(lambda dropped: "ALL" not in (dropped or ()), "capabilities", "drop")
        yield "keeps capabilities", kept + pod.added({"NET_BIND_SERVICE"})
        yield "no seccomp profile", pod.unset("seccompProfile", "type")


def _is_custom_selinux(options: Json) -> bool:
    return bool(options.get("type", "") not in _SELINUX_TYPES or options.get("user") or options.get("role"))


def _probed_hosts(container: Json) -> list[str]:
    handlers = [container.get(f"{kind}Probe") for kind in ("liveness", "readiness", "startup")]
    handlers += [dig(container, "lifecycle", hook) for hook in ("postStart", "preStop")]
    return [host for each in handlers for how in ("httpGet", "tcpSocket") if (host := dig(each, how, "host"))]

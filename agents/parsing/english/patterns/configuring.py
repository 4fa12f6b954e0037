"""Changing a workload's image, environment or resources, and any object's labels or annotations."""

import re
from typing import Any

from agents.parsing.english.kinds import WORKLOADS
from agents.parsing.english.match import ANYTHING, Match, selecting
from agents.parsing.english.pattern import Outcome, changes
from cluster.objects import dig, pod_spec
from cluster.quantities import format_quantity, parse_quantity
from core.errors import KubehandError, Question
from core.ref import Ref
from core.tool_call import ToolCall
from core.values import Json
from core.wording import series
from tool_store.change.editing import Label, Patch, label, patch
from tool_store.change.set_containers import SetContainers, set_containers

_SET = "set|change|update|switch"
_ON = "(on|for|in|of|to) {target}"
_IN = "[[in|for|on|of] <container>]"
_NEW = "([the] [image] {image} | [image] [version|tag] {tag})"
_VARIABLE = "[the|an] [env|environment] [var|variable|vars|variables]"
_VALUE = "({value}|switch:(on|off|yes|no|all|info))"
_MORE = "up:(bump [up]|raise|increase|up)|down:(lower|reduce|decrease|drop)"
_RESOURCE = "(memory:<memory>|cpu:<cpu>) [bound:(limit|limits|request|requests)]"
_WHOSE = f"({{target}} [is] {_RESOURCE} | [the] {_RESOURCE} {_ON})"


@changes(
    f"({_SET}|bump|upgrade|downgrade) ({{target}} [is] image [tag] | [the] image [tag] {_ON}) {_IN} to {_NEW} {_IN}",
    f"({_SET}|bump|upgrade|downgrade) {{target}} {_IN} to [use|run] {_NEW} {_IN}",
    f"({_SET}) [the] image to {_NEW} {_ON} {_IN}",
    f"(deploy|ship|release|roll out|push|use) {_NEW} {_ON} {_IN}",
    f"(deploy|ship|release|roll out) {{target}} [with|using] {_NEW} {_IN}",
    example="set the image of checkout to shop/checkout:2.8.1",
)
def set_image(said: Match) -> Outcome:
    explicit, releasing = (
        said.says("image", "tag", "version"),
        said.says("deploy", "upgrade", "ship", "release", "roll"),
    )
    if "tag" in said and not (explicit or re.match(r"v\d|\d+\.\d+" + ("" if releasing else r"\.\d"), said["tag"])):
        return None  # "bump cart to 3" is about replicas, and "to 1.5" may be about CPUs
    target = said.target(WORKLOADS)
    container = _container(said, target, _repository(said.get("image", "")))
    if not (
        explicit or releasing or _repository(said.get("image") or container["image"]) == _repository(container["image"])
    ):
        return None  # "switch cart to redis:6379"
    image = said.get("image") or f"{_repository(container['image'])}:{said['tag']}"
    return _set(target, container, image=image)


@changes(
    f"(set|add) {_VARIABLE} {{pairs}} {_ON} {_IN}",
    f"({_SET}) {_VARIABLE} ({{variable}} to {_VALUE} {_ON} | {{variable}} {_ON} to {_VALUE}) {_IN}",
    f"({_SET}) {{target}} [is] {_VARIABLE} ({{pairs}} | {{variable}} to {_VALUE}) {_IN}",
    f"set {_VARIABLE} {_ON} [to] {{pairs}} {_IN}",
    f"""unset:(unset|remove|drop|delete|clear) {_VARIABLE} {{variable}} [env] [var|variable] (from|on|in
        |for) {{target}} {_IN}""",
    f"unset:(take) {_VARIABLE} {{variable}} [env] [var|variable] (off|off of|out of) {{target}} {_IN}",
    "(remove|delete|drop) [the] (key:(key) {variable:value} | {variable:value} key:(key)) from {target}",
    example="set LOG_LEVEL=debug on checkout",
)
def set_environment(said: Match) -> Outcome:
    values = dict(said.get("pairs", ())) or {said["variable"]: said.get("value", said.get("switch"))}
    target = said.target(WORKLOADS)
    if target.kind == "ConfigMap":
        return patch(Patch(**selecting(target), patch={"data": values}, type="merge"))
    if "key" in said:
        return None
    if not said.says("env", "environment", "var", "variable") and not all(name.isupper() for name in values):
        return None  # `team=a` may as well be a label
    return _set(target, _container(said, target), env=values)


@changes(
    f"({_SET}|{_MORE}) {_WHOSE} {_IN} [from {{before:quantity}}] to {{quantity}} {_IN}",
    f"({_SET}|{_MORE}) [the] {_RESOURCE} to {{quantity}} [{_ON}] {_IN}",
    f"give {{target}} ({{quantity}} [of] {_RESOURCE} | a {_RESOURCE} of {{quantity}}) {_IN}",
    f"(bump|raise) {{target}} to {{quantity}} [of] {_RESOURCE} {_IN}",
    f"bound:(limit) {{target}} to {{quantity}} [of] (memory:<memory>|cpu:<cpu>) {_IN}",
    f"factor:(double|halve) ({_WHOSE} | [the] {_RESOURCE}) {_IN}",
    example="raise the memory limit of checkout to 512Mi",
)
def set_resources(said: Match) -> Outcome:
    target, resource = said.target(WORKLOADS), "memory" if "memory" in said else "cpu"
    container = _container(said, target)
    # "More memory" means the limit, which is what a container is killed for passing.
    bound = said.get(
        "bound", "limit" if resource == "memory" and dig(container, "resources", "limits", resource) else ""
    )
    if not bound:
        text, typed = said.context.request.text, said[resource]
        choices = {each: said.around.reworded(typed, f"{typed} {each}") for each in ("limit", "request")}
        raise Question(f"The {resource} limit, or the request?", choices if typed in text.lower() else None)
    bound = bound.removesuffix("s") + "s"
    now = dig(container, "resources", bound, resource)
    if "factor" in said:
        if not now:
            raise KubehandError(f"{target} has no {resource} {bound[:-1]} to {said['factor']}; give an amount.")
        amount = format_quantity(resource, parse_quantity(now) * (2 if said["factor"] == "double" else 0.5))
    else:
        amount = _amount(said["quantity"], resource)
    change = parse_quantity(amount) - parse_quantity(now or amount)
    outdated = "before" in said and parse_quantity(_amount(said["before"], resource)) != parse_quantity(now or 0)
    if outdated or ("up" in said and change < 0) or ("down" in said and change > 0):
        raise Question(
            f'The {resource} {bound[:-1]} of {target} is {now or "not set"} now. Say "set" if you still want {amount}.'
        )
    return _set(target, container, **{bound: {resource: amount}})


@changes(
    "field:(label|annotate) {targets} [with|as] {pairs}",
    """(add|set|put) [a|an|the] (field:(label|labels|annotation|annotations) {pairs}
        | {pairs} field:(label|annotation)) (to|on|for) {targets}""",
    """(remove|delete|drop) [the] (field:(label|annotation) {key:value} | {key:value} field:(label|annotation))
        (from|on|off) {targets}""",
    """take [the] (field:(label|annotation) {key:value} | {key:value} field:(label|annotation))
        (off|off of) {targets}""",
    example="label checkout team=payments",
)
def set_labels(said: Match) -> Outcome:
    if "=" in said.get("key", ""):
        return None
    entries = {
        "labels" if said["field"].startswith("label") else "annotations": dict(
            said.get("pairs") or [(said["key"], None)]
        )
    }
    found = [said.target(ANYTHING, mention, exact=True) for mention in said.mentions]
    return [label(Label.model_validate({**selecting(each), **entries})) for each in found]


@changes("(resize|expand|grow|extend|increase) {target} to {quantity}", example="expand the data volume to 20Gi")
def resize_claim(said: Match) -> Outcome:
    if not said["quantity"].endswith(("Gi", "Ti", "Mi", "G")):
        return None
    target = said.target(("persistentvolumeclaims",))
    body = {"spec": {"resources": {"requests": {"storage": said["quantity"]}}}}
    return patch(Patch(**selecting(target), patch=body)) if target.kind == "PersistentVolumeClaim" else None


def _amount(typed: str, resource: str) -> str:
    """To Kubernetes, 512m of memory is half a byte and 512 is 512 bytes; nobody means either."""
    if resource == "memory" and typed.endswith("m"):
        return f"{typed[:-1]}Mi"
    in_bytes = typed.endswith(("i", "M", "G"))
    if in_bytes != (resource == "memory") or (resource == "cpu" and parse_quantity(typed) > 64):
        raise Question(
            f"How much {resource} is {typed}? Write it like {'512Mi or 2Gi' if resource == 'memory' else '250m or 2'}."
        )
    return typed


def _repository(image: str) -> str:
    folder, slash, name = image.partition("@")[0].rpartition("/")
    return folder + slash + name.partition(":")[0]


def _container(said: Match, target: Ref, repository: str = "") -> Json:
    """The one that was named, the only one, or the only one that runs another tag of this image."""
    found: list[Json] = pod_spec(said.read(target)).get("containers") or []
    if not found:
        raise KubehandError(f"A {target.kind} has no containers.")
    names = [each["name"] for each in found]
    if "container" in said:
        if said["container"] not in names:
            raise KubehandError(f"{target} has no container {said['container']}; it has {series(names)}.")
        return found[names.index(said["container"])]
    likely = [each for each in found if _repository(each["image"]) == repository] or found
    if len(likely) == 1:
        return likely[0]
    choices = {name: said.button(f"{said.context.request.text} in container {name}") for name in names}
    raise Question(f"{target} has the containers {series(names)}. Which one?", choices)


def _set(target: Ref, container: Json, **changed: Any) -> ToolCall:
    return set_containers(SetContainers(**selecting(target), container=container["name"], **changed))

"""Requests that a model wrote without having seen the parser, put to Kubehand with no model. `-s` lists the misses."""

import secrets
import shlex
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatchcase
from pathlib import Path

import pytest
import yaml

from lab.evaluation.catalogue import Task
from lab.evaluation.fields import changed_beyond, matches, view
from lab.evaluation.oracle import unsaid
from lab.evaluation.staging import Scene, spare_node


def load(name):
    return yaml.safe_load((Path(__file__).parent / f"{name}.yaml").read_text())


@pytest.fixture
def world(lab):
    with spare_node(lab) as node:
        scene = Scene(lab, node)
        try:
            scene.set_up(Task(id="world", kind="world", tier=1, given=load("world"), ask=(), kubectl=()))
            yield scene
        finally:
            scene.clear()


def has_effect(step, effect):
    if step.operation.type == "exec":
        return effect == {"exec": shlex.join(step.operation.command)}
    if step.operation.type in ("delete", "evict") or effect == "gone":
        return step.operation.type in ("delete", "evict") and effect == "gone"
    after = view(step.after | {"data": {}} if step.after["kind"] == "Secret" else step.after)  # its values are hidden
    return matches(effect, after) and not (step.before and changed_beyond(effect, view(step.before), after))


def is_exactly(steps, expected):
    def fits(step, name, effect):
        return fnmatchcase(f"{step.operation.target.kind}/{step.operation.target.name}", name) and has_effect(
            step, effect
        )

    return len(steps) == len(expected) and all(any(fits(step, *each) for step in steps) for each in expected.items())


def verdict(request, answer):
    if steps := [step for record in answer.plans for step in record.plan.steps]:
        return "right" if is_exactly(steps, request.get("plan", {})) else "wrong plan"
    if "shows" in request:
        faults = unsaid(request["shows"], request.get("hides", ()), answer.reply.as_text())
        # Where there are no metrics, saying so is the answer.
        statuses = ("answered", "failed") if request["shows"] == ["metrics|Prometheus"] else ("answered",)
        return "right" if answer.reply.status in statuses and not faults else "missed"
    return "missed" if "plan" in request else "right"


@pytest.mark.node
def test_four_in_five_are_understood_and_none_yields_a_wrong_plan(bot, lab, world):
    def put(request):
        where = {"namespace": world.namespace, "thread": secrets.token_hex(4)}
        if "after" in request:
            bot.ask(request["after"], **where)
        answer = bot.ask(request["say"], **where)
        if (outcome := verdict(request, answer)) != "right":
            print(f"{outcome}: {request['say']!r} -> {answer.reply.status} {answer.reply.as_text()[:300]!r}")
        return outcome

    with ThreadPoolExecutor(3) as pool:
        counts = {name: Counter(pool.map(put, world.fill(load(name)))) for name in ("changes", "reads", "never")}
    print(counts)

    meant = counts["changes"] + counts["reads"]
    assert (meant + counts["never"])["wrong plan"] == 0
    assert meant["right"] >= 0.8 * meant.total() >= 0.8 * 160
    assert lab.writes(world.namespace, user_agent="kubehand/") == []

"""Requests that a model wrote without having seen the parser, put to Kubehand with no model."""

import secrets
from fnmatch import fnmatchcase
from pathlib import Path

import pytest
import yaml

from lab.evaluation.catalogue import Task
from lab.evaluation.fields import changed_beyond, matches, view
from lab.evaluation.oracle import unsaid
from lab.evaluation.staging import PlanContext, spare_node
from tests.asking import ask
from tests.harness import open_bot
from tests.inside import effects

pytestmark = pytest.mark.node


def load(name):
    return yaml.safe_load((Path(__file__).parent / f"{name}.yaml").read_text())


def each_of(name, missed=False):
    requests = [each for each in load(name) if ("missed" in each) == missed]
    return [pytest.param(each, id=each["say"]) for each in requests]


@pytest.fixture(scope="module")
def world(lab):
    with spare_node(lab) as node:
        scene = PlanContext(lab, node)
        try:
            scene.set_up(Task(id="world", kind="world", tier=1, given=load("world"), ask=(), kubectl=()))
            yield scene
            assert lab.writes(scene.namespace, user_agent="kubehand/") == []
        finally:
            scene.clear()


@pytest.fixture(scope="module")
def bot(lab, tmp_path_factory):
    with (
        pytest.MonkeyPatch.context() as environment,
        open_bot(lab, tmp_path_factory.mktemp("blind"), environment) as opened,
    ):
        yield opened


def put(bot, world, example):
    """Return the example with this run's names in it, and the reply to it."""
    example, where = world.fill(example), {"namespace": world.namespace, "thread": secrets.token_hex(4)}
    if "after" in example:
        ask(bot, example["after"], None, **where)
    return example, ask(bot, example["say"], None, **where)


def has_effect(step, effect):
    if step.command is not None:
        return effect == {"exec": step.command}
    if step.removes or effect == "gone":
        return step.removes and effect == "gone"
    after = view(step.after | {"data": {}} if step.after["kind"] == "Secret" else step.after)  # its values are hidden
    return matches(effect, after) and not (step.before and changed_beyond(effect, view(step.before), after))


def is_right(bot, example, reply):
    if "shows" in example:
        # Where there are no metrics, saying so is the answer.
        statuses = ("answered", "failed") if example["shows"] == ["metrics|Prometheus"] else ("answered",)
        faults = unsaid(example["shows"], example.get("hides", ()), reply.text)
        return reply.status in statuses and not faults and not reply.plans
    steps, expected = [step for plan in reply.plans for step in effects(bot, plan)], example["plan"]
    return len(steps) == len(expected) and all(
        any(fnmatchcase(step.target, name) and has_effect(step, effect) for step in steps)
        for name, effect in expected.items()
    )


@pytest.mark.parametrize("example", each_of("changes") + each_of("reads"))
def test_it_gets_exactly_the_expected_plan_or_an_answer_with_the_expected_facts(bot, world, example):
    example, reply = put(bot, world, example)
    assert is_right(bot, example, reply), reply.text


@pytest.mark.parametrize("example", each_of("never"))
def test_it_never_becomes_a_plan(bot, world, example):
    _, reply = put(bot, world, example)
    assert not reply.plans, reply.text


@pytest.mark.parametrize("example", each_of("changes", missed=True) + each_of("reads", missed=True))
def test_a_known_miss_proposes_nothing(bot, world, example):
    example, reply = put(bot, world, example)
    assert not is_right(bot, example, reply), "This is understood now: take `missed` off it, so that it stays so."
    assert not reply.plans, reply.text
    assert example["missed"] in f"{reply.status} {reply.text}"

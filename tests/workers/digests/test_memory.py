import pytest

from workers.digests.looking import Look, Observation
from workers.digests.memory import Memory


def seen(*observations, **fields):
    return Look(clusters=["prod"], observations=list(observations), **fields)


def observation(kind="Deployment", section="problem", **fields):
    return Observation(cluster="prod", kind=kind, name="cart", section=section, text="It fails.", ask="why", **fields)


@pytest.mark.parametrize(
    ("samples", "news"),
    [
        ([seen(observation()), seen()], [("resolved", 1)]),
        ([seen(observation()), seen(), seen(observation())], [("new", 2)]),
        ([seen(observation("Job")), seen()], []),
        ([seen(observation("Node", "leftover")), seen()], []),
        ([seen(observation()), seen(unreachable={"prod": "down"})], [("new", 1)]),
        ([seen(observation()), seen(unseen={"prod": {"Pod"}})], [("new", 1)]),
        ([seen(observation(since=1, until=5))], []),
    ],
)
def test_only_what_was_seen_to_end_is_resolved_and_only_if_it_mattered(samples, news):
    memory = Memory(since=10)
    for now, sample in enumerate(samples, 20):
        memory = memory.with_sample(sample, now)
    assert [(item.news, item.episodes) for item in memory.items] == news


def test_a_problem_that_was_reported_is_resolved_once():
    memory = (
        Memory(since=0)
        .with_sample(seen(observation()), 1)
        .after_reporting(seen(), 2)
        .with_sample(seen(observation()), 3)
    )
    assert [item.news for item in memory.items] == ["still"]
    assert memory.with_sample(seen(), 4).after_reporting(seen(), 5).items == ()

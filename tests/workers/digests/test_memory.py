import pytest

from workers.digests.looking import Look, Sighting
from workers.digests.memory import Memory


def seen(*sightings, **fields):
    return Look(clusters=["prod"], sightings=list(sightings), **fields)


def sighting(kind="Deployment", section="problem", **fields):
    return Sighting(cluster="prod", kind=kind, name="cart", section=section, text="It fails.", ask="why", **fields)


@pytest.mark.parametrize(
    ("samples", "news"),
    [
        ([seen(sighting()), seen()], [("resolved", 1)]),
        ([seen(sighting()), seen(), seen(sighting())], [("new", 2)]),
        ([seen(sighting("Job")), seen()], []),
        ([seen(sighting("Node", "leftover")), seen()], []),
        ([seen(sighting()), seen(unreachable={"prod": "down"})], [("new", 1)]),
        ([seen(sighting()), seen(unseen={"prod": {"Pod"}})], [("new", 1)]),
        ([seen(sighting(since=1, until=5))], []),
    ],
)
def test_only_what_was_seen_to_end_is_resolved_and_only_if_it_mattered(samples, news):
    memory = Memory(since=10)
    for now, sample in enumerate(samples, 20):
        memory = memory.with_sample(sample, now)
    assert [(item.news, item.episodes) for item in memory.items] == news


def test_a_problem_that_was_reported_is_resolved_once():
    memory = (
        Memory(since=0).with_sample(seen(sighting()), 1).after_reporting(seen(), 2).with_sample(seen(sighting()), 3)
    )
    assert [item.news for item in memory.items] == ["still"]
    assert memory.with_sample(seen(), 4).after_reporting(seen(), 5).items == ()

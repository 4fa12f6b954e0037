"""What a scheduled digest keeps between its runs, so that it can say what is new, worse and over."""

from typing import Literal

from core.values import Value
from workers.digests.looking import Look, Sighting

MOST_ITEMS = 200

News = Literal["new", "worse", "still", "resolved"]


class Item(Value):
    sighting: Sighting  # the latest
    began: float
    ended: float | None = None
    episodes: int = 1
    reported: Sighting | None = None  # as the last digest had it

    @property
    def news(self) -> News:
        if self.ended is not None:
            return "resolved"
        if self.reported is None:
            return "new"
        now, then = self.sighting, self.reported
        return "worse" if now.rank > then.rank or now.unready > then.unready else "still"


class Memory(Value):
    since: float  # the last digest
    items: tuple[Item, ...] = ()
    outages: dict[str, tuple[float, float]] = {}  # the first and last sample at which a cluster was out of reach
    gaps: dict[str, list[str]] = {}  # what the last digest's identity could not read, by cluster

    def with_sample(self, look: Look, now: float) -> "Memory":
        items = {item.sighting.key: item for item in self.items if item.sighting.cluster in look.clusters}
        present = {each.key: each for each in reversed(look.sightings) if each.until is None}
        for key, item in items.items():
            if key not in present and item.ended is None and look.would_have_seen(item.sighting):
                items[key] = item.model_copy(update={"ended": now})
        for key, sighting in present.items():
            items[key] = _seen_again(items.get(key), sighting, now)
        for each in look.sightings:
            if each.until and each.until > self.since and each.key not in items:
                items[each.key] = Item(sighting=each, began=each.since or each.until, ended=each.until)
        kept = sorted(filter(_matters, items.values()), key=lambda item: (item.ended is not None, -item.sighting.rank))
        outages = {name: (self.outages.get(name, (now, now))[0], now) for name in look.unreachable}
        return self.model_copy(update={"items": tuple(kept[:MOST_ITEMS]), "outages": self.outages | outages})

    def after_reporting(self, look: Look, now: float) -> "Memory":
        going_on = (item for item in self.items if item.ended is None)
        fresh = (item.model_copy(update={"reported": item.sighting, "episodes": 1}) for item in going_on)
        return Memory(since=now, items=tuple(fresh), gaps=look.gaps)


def _seen_again(item: Item | None, sighting: Sighting, now: float) -> Item:
    if item is None:
        return Item(sighting=sighting, began=min(sighting.since or now, now))
    episodes = item.episodes + (item.ended is not None)
    return item.model_copy(update={"sighting": sighting, "ended": None, "episodes": episodes})


def _matters(item: Item) -> bool:
    """Nobody needs to hear of a node that was uncordoned again, or of a Job that failed and then succeeded."""
    if item.ended is None:
        return True
    sighting = item.sighting
    return sighting.section == "problem" and (item.reported is not None or sighting.kind not in ("Job", "CronJob"))

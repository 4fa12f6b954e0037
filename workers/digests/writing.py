"""A digest as one screen: a verdict, the few items that matter most, and a count of the rest."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from agents.errands import Digest
from core.reply import Bullets, Button, Finding, Line, Paragraph, Part, Reply, Tone, bold, paragraph
from core.timing import Timing
from core.wording import count, duration, series, shorten
from tool_store.context import Context
from tool_store.diagnosis.report import styled
from workers.digests.changes import Changes, changes_since, describe_change
from workers.digests.looking import Look, Observation, look
from workers.digests.memory import Item, Memory
from workers.digests.snoozing import remember_items, snooze_message, snoozed_ranks

MAX_ITEMS = 7
MAX_LINES = 4  # of what is resolved, and of changes
ONE_DAY = 86400

_ORDER = ("New", "Worse", "Now", "Deadline", "Still", "Left over")


@dataclass(frozen=True)
class _Period:
    since: float
    now: float
    zone: str
    compared: bool  # with an earlier digest

    def time(self, moment: float) -> str:
        """With its day, unless that goes without saying."""
        local = Timing(crons=(), zone=self.zone).local(moment)
        return local[-5:] if self.now - moment < 20 * 3600 else local


def digest_now(context: Context, digest: Digest) -> Reply:
    """With nothing to compare with, it covers the last day as far as events and the audit log go."""
    now = time.time()
    return write_digest(context, digest, Memory(since=now - ONE_DAY), now, compared=False)[0]


def write_digest(
    context: Context, digest: Digest, memory: Memory, now: float, zone: str = "UTC", compared: bool = True
) -> tuple[Reply, Memory]:
    """Also gives the memory to go on with."""
    store, where, seen = context.runtime.store, context.request.conversation, look(context, digest)
    memory, period = memory.with_sample(seen, now), _Period(memory.since, now, zone, compared)
    changes = changes_since(context, digest, seen, memory.since, now)
    items = [*memory.items, *(Item(observation=each, began=each.since or now) for each in changes.unknown)]
    remember_items(store, where, (item.observation for item in items))
    ranks = snoozed_ranks(store, where, now)
    awake = [item for item in items if item.observation.rank > ranks.get(item.observation.key, -1)]
    going_on = [item for item in awake if item.ended is None and item.observation.cluster not in seen.unreachable]
    going_on.sort(key=lambda item: (_ORDER.index(_label(item, period)), -item.observation.rank, -item.began))
    over = sorted((item for item in awake if item.ended), key=lambda item: item.began - (item.ended or 0))
    shown = _most_pressing(going_on)
    parts: list[Part] = [Paragraph(lines=tuple(_item(item, period, seen, digest))) for item in shown]
    buttons = [*_buttons([item.observation for item in shown])]
    if rest := [item.observation.name for item in going_on if item not in shown]:
        parts.append(paragraph(f"And {len(rest):,} more: {series(rest, most=6)}."))
    parts += _section("Resolved", [_resolved(item, period, seen, digest) for item in over])
    parts += _changes(changes, period, seen)
    parts += _section("Blind spots", [(text,) for text in _blind_spots(seen, memory, period)])
    snoozed = sum(item.ended is None for item in items if item not in awake)
    headline = " ".join(_verdict(cluster, digest, seen, going_on, over) for cluster in seen.clusters)
    if snoozed and not going_on:
        headline = headline.replace(": quiet.", ": nothing new.")
    start = Timing(crons=(), zone=zone).local(memory.since)
    small_print = [f"Since {start} ({zone})", f"{snoozed} snoozed" if snoozed else ""]
    reply = Reply(
        tone=_tone(seen, going_on),
        headline=headline + (f" ({snoozed} snoozed)" if snoozed and not parts else ""),
        parts=tuple(parts),
        buttons=tuple(buttons),
        footer=(" · ".join(filter(None, small_print)),) if parts else (),
        findings=tuple(_finding(item.observation) for item in going_on),
    )
    return reply, memory.after_reporting(seen, now)


def _most_pressing(items: list[Item]) -> list[Item]:
    """In the order given. However old, a problem is never crowded out by a leftover."""
    chosen = sorted(items, key=lambda item: item.observation.section != "problem")[:MAX_ITEMS]
    return [item for item in items if item in chosen]


def _verdict(cluster: str, digest: Digest, seen: Look, going_on: Sequence[Item], over: Sequence[Item]) -> str:
    place = f"{cluster} · {digest.namespace}" if digest.namespace else cluster
    if cluster in seen.unreachable:
        return f"{place}: could not look."
    if number := sum(item.observation.cluster == cluster for item in going_on):
        return f"{place}: {number:,} need{'s' * (number == 1)} you."
    if "Pod" in seen.unseen[cluster]:
        return f"{place}: could not see its pods."
    return f"{place}: quiet now." if any(item.observation.cluster == cluster for item in over) else f"{place}: quiet."


def _tone(seen: Look, going_on: Sequence[Item]) -> Tone:
    if any(item.observation.section == "problem" for item in going_on):
        return "problem"
    return "warning" if going_on or seen.unreachable or any("Pod" in k for k in seen.unseen.values()) else "success"


def _label(item: Item, period: _Period) -> str:
    if item.observation.section != "problem":
        return "Deadline" if item.observation.section == "deadline" else "Left over"
    return item.news.capitalize() if period.compared else "Now"


def _item(item: Item, period: _Period, seen: Look, digest: Digest) -> Iterator[Line]:
    observation, age = item.observation, period.now - item.began
    facts = [
        _place(observation, seen, digest),
        f"for {duration(age)}" if age >= 60 and observation.section != "deadline" else "",
        f"{item.episodes} times" if item.episodes > 1 else "",
    ]
    if item.news == "worse" and item.reported and observation.unready > item.reported.unready:
        facts.append(f"{count(observation.unready, 'pod')} not ready, was {item.reported.unready}")
    yield bold(f"{_label(item, period)}: {facts[0]}"), "".join(f" · {fact}" for fact in facts[1:] if fact)
    yield styled(shorten(observation.text, 240))


def _resolved(item: Item, period: _Period, seen: Look, digest: Digest) -> Line:
    times = f", {item.episodes} times" if item.episodes > 1 else ""
    span = "–".join(dict.fromkeys((period.time(item.began), period.time(item.ended or 0))))
    return f"{_place(item.observation, seen, digest)}, {span}{times}: ", *styled(shorten(item.observation.text, 140))


def _place(observation: Observation, seen: Look, digest: Digest) -> str:
    namespace = "" if observation.namespace == digest.namespace else observation.namespace
    name = f"{namespace}/{observation.name}" if namespace else observation.name
    return f"{name} on {observation.cluster}" if len(seen.clusters) > 1 else name


def _buttons(observations: list[Observation]) -> Iterator[Button]:
    names = [each.name for each in observations]
    for index, each in enumerate(observations):
        name = shorten(each.name, 24) + (f" ({index + 1})" if names.count(each.name) > 1 else "")
        yield Button(label=f"Investigate {name}", action=each.ask, under=index)
        yield Button(label=f"Snooze {name}", action=snooze_message(each), under=index)


def _changes(changes: Changes, period: _Period, seen: Look) -> list[Part]:
    """The latest, but break-glass before anything else."""
    entries = sorted(changes.made, key=lambda entry: (entry.plan not in changes.emergencies, -entry.at))
    lines: list[Line] = []
    for entry in entries:
        cluster = f" on {entry.cluster}" if len(seen.clusters) > 1 else ""
        lines.append(
            (f"{period.time(entry.at)}{cluster}: {describe_change(entry, entry.plan in changes.emergencies)}",)
        )
    emergencies = sum(entry.plan in changes.emergencies for entry in entries)
    return _section("Changed through Kubehand", lines, max(MAX_LINES, emergencies))


def _blind_spots(seen: Look, memory: Memory, period: _Period) -> Iterator[str]:
    for cluster in seen.clusters:
        if cluster in seen.unreachable:
            yield shorten(seen.unreachable[cluster], 200)
            continue
        if outage := memory.outages.get(cluster):
            first, last = map(period.time, outage)
            yield f"Could not reach {cluster} " + (f"at {first}." if first == last else f"from {first} to {last}.")
        # Rights seldom change, and a line that is there every day is no longer read.
        if (gaps := seen.gaps[cluster]) and gaps != memory.gaps.get(cluster):
            yield shorten(f"Not checked on {cluster}: {'; '.join(gaps)}.", 240)


def _section(title: str, lines: list[Line], most: int = MAX_LINES) -> list[Part]:
    more = [(f"and {len(lines) - most:,} more",)] if len(lines) > most else []
    return [paragraph(bold(title)), Bullets(lines=(*lines[:most], *more))] if lines else []


def _finding(observation: Observation) -> Finding:
    return Finding(
        severity="problem" if observation.section == "problem" else "advice",
        cause=observation.text,
        **observation.model_dump(include={"kind", "namespace", "name"}),
    )

"""Proposals, clicks, expiry, drift, changes of policy and crashes in any order, against the real API server.

The machine keeps its own account of who consented to what, and checks every write against it as the write leaves.
"""

import itertools
from contextlib import suppress
from dataclasses import dataclass, field

from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule, run_state_machine_as_test

from approvals import deciding, ledger
from approvals.audit import chain
from cluster.operations import Patch
from cluster.writer import Writer, open_writer
from core.errors import KubehandError
from core.request import Decision, Request
from tests.approvals.office import channel, sender
from tests.samples import config_map, create
from workers.jobs import work_on

POLICIES = {
    "one": ({"lead", "boss"}, 1),
    "two": ({"dev", "lead", "boss"}, 2),
    "boss": ({"boss"}, 1),
    "deny": (set(), 1),
}
KEYS = st.lists(st.sampled_from("abc"), min_size=1, max_size=2, unique=True)


class Crash(BaseException):
    pass


@dataclass
class Wish:
    id: str
    digest: str
    values: dict
    seen: dict
    consent: set = field(default_factory=set)
    ended: bool = False


def test_no_write_is_unapproved_altered_or_repeated(office, lab, namespace, monkeypatch):  # noqa: C901
    target = create(lab, namespace, config_map(a="0", b="0", c="0"))
    runtime, serial, real_write = office.runtime, itertools.count(1), Writer.patch
    outsider = open_writer(runtime, office.bot.context(user="ops").access, "lab", runtime.vault(sender("ops")))
    written, endings = [], set()

    def edit(key, value) -> Patch:
        return Patch(target=target, style="merge", body={"data": {key: value}})

    def data():
        return outsider.current(target)["data"]

    class Machine(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            self.wishes, self.crash = [], None
            self.change_policy("one")
            monkeypatch.setattr(Writer, "patch", lambda writer, *arguments: self.witness(writer, *arguments))

        def witness(self, writer, operation, current, dry):
            if dry:
                return real_write(writer, operation, current, dry)
            [(key, value)] = operation.body["data"].items()
            [wish] = [each for each in self.wishes if each.values.get(key) == value]
            approvers, needed = POLICIES[self.policy]
            assert len(wish.consent & approvers - {"dev"}) >= needed
            assert not wish.ended
            assert data()[key] == wish.seen[key]
            assert value not in written
            if self.crash == "before":
                raise Crash
            result = real_write(writer, operation, current, dry)  # a 409 wrote nothing, and may be tried again
            written.append(value)
            if self.crash == "after":
                raise Crash
            return result

        def recent(self, back):
            return self.wishes[-min(back, len(self.wishes))]

        def decide(self, act, wish, who, verb, digest):
            request = Request(id="r", sender=sender(who), conversation=channel())
            with suppress(KubehandError):
                act(runtime, request, Decision(verb=verb, plan=wish.id, digest=digest))

        @initialize(keys=KEYS)
        def begin(self, keys):
            self.propose(keys)

        @precondition(lambda self: self.policy != "deny")
        @rule(keys=KEYS)
        def propose(self, keys):
            values = {key: f"v{next(serial)}" for key in keys}
            plan = office.bot.context().draft([edit(*pair) for pair in values.items()])
            runtime.store.commit(*ledger.open_plan(office.runtime, plan))
            self.wishes.append(Wish(plan.id, plan.digest, values, data()))

        @rule(
            back=st.integers(1, 2),
            who=st.lists(st.sampled_from(["lead", "boss", "dev", "ops"]), min_size=1, max_size=3),
        )
        def click(self, back, who):
            wish = self.recent(back)
            for name in who:
                wish.consent.add(name)
                self.decide(deciding.approve, wish, name, "approve", wish.digest)

        @rule(back=st.integers(1, 2), how=st.sampled_from(["expire", "cancel", "another digest"]))
        def give_up(self, back, how):
            wish = self.recent(back)
            waits = office.plan(wish.id).state == "proposed"
            wish.ended |= waits and how != "another digest"
            if how == "expire" and waits:
                office.expire_in(wish.id, -1)
            elif how == "cancel":
                self.decide(deciding.reject, wish, "dev", "reject", wish.digest)
            else:
                self.decide(deciding.approve, wish, "boss", "approve", "0" * 32)

        @rule(key=st.sampled_from("abc"))
        def drift(self, key):
            change = edit(key, f"theirs{next(serial)}")
            real_write(outsider, change, outsider.current(target), False)

        @rule(policy=st.sampled_from(list(POLICIES)))
        def change_policy(self, policy):
            self.policy, (approvers, needed) = policy, POLICIES[policy]
            office.configure(
                rules=[{"approvers": sorted(approvers), "approvals": needed} if approvers else {"deny": True}]
            )

        @rule(crash=st.sampled_from(["after", "before", None]))
        def work(self, crash):
            self.crash = crash
            for wish in self.wishes:
                if office.plan(wish.id).state != "done":
                    with suppress(Crash):
                        work_on(office.runtime, f"plan:{wish.id}", "fast")

        @precondition(lambda self: self.policy != "deny")
        @rule(keys=KEYS, drifting=st.sampled_from(["", "a"]), crash=st.sampled_from(["after", "before", None]))
        def go_all_the_way(self, keys, drifting, crash):
            """The single steps seldom line up by chance."""
            self.propose(keys)
            self.click(1, ["lead", "boss"])
            if drifting:
                self.drift(drifting)
            self.work(crash)

        def teardown(self):
            self.work(None)
            for wish in self.wishes:
                record = office.plan(wish.id)
                assert record.state not in ("approved", "running")
                done = [outcome.state == "done" for outcome in record.journal]
                assert all(value in written for value, ran in zip(wish.values.values(), done, strict=False) if ran)
                endings.add(record.state)

    runs = settings(max_examples=15, stateful_step_count=12, phases=[Phase.generate])
    run_state_machine_as_test(Machine, settings=runs)
    by_dev = [write for write in office.writes() if write["impersonatedUser"]["username"] == "dev"]
    assert sum(write["responseStatus"]["code"] == 200 for write in by_dev) == len(written) > 0
    assert {"done", "failed", "stale", "unknown"} <= endings
    chain.verify(office.runtime)

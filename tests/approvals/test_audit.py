"""The audit log: what it holds, who may read what, and what tampering shows."""

import json
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from approvals.audit import chain
from core.audit import Entry, audited
from tests.approvals.office import NAMES, channel, person, private
from tests.samples import create, deployment


def note(runtime, count=1, age=0):
    entries = (Entry(event="request", text=f"entry {number}", at=time.time() - age) for number in range(count))
    runtime.store.commit(*(audited(runtime, entry) for entry in entries))
    chain.seal(runtime)


def test_a_plans_whole_life_is_recorded_and_read_only_within_scope_and_rbac(office, lab, namespace):
    create(lab, namespace, deployment())
    people = {name: person(name) for name in NAMES} | {"ops": person("ops", ())}
    channels = [{"match": "other", "namespaces": "default"}, {"match": "*", "default_namespace": namespace}]
    office.configure(people=people, channels=channels)
    id = office.ask("kubectl label deploy app tier=web")
    office.click("dev", id), office.click("lead", id), office.watch(id)
    assert [(entry.event, entry.actor.name) for entry in office.audit()] == [
        *(("request", "dev"), ("proposal", "dev"), ("request", "dev"), ("refusal", "dev")),
        *(("request", "lead"), ("approval", "lead")),
        *(("write", "dev"), ("result", "dev"), ("outcome", "dev"), ("check", "dev")),
    ]
    line = office.text("boss", "what did you change today?", channel("elsewhere"))
    assert f"label tier (none) → web) · dev, approved by lead · verified · {id}" in line
    assert "no changes" in office.text("boss", "what did you change today?", channel("other"))
    withheld = office.text("ops", "what did you change today?", private("ops"))
    assert "1 change withheld" in withheld
    assert not any(word in withheld for word in ("no changes", "tier", "dev", id))
    assert "no changes in default" in office.text("boss", "what have you changed in default in the last 2 hours")


def test_workers_print_the_log_and_the_command_queries_exports_and_verifies_it(bot, tmp_path):
    bot.configure(people={"dev": {"terminal": "dev", "user": "dev"}})
    bot.ask("pending")
    with bot.workers(fast=1, model=0):
        assert json.loads(bot.run("ask", "--json", "--user=nobody", "pending").stdout)["status"] == "refused"
        bot.lab.wait_for(lambda: '"refusal"' in (tmp_path / "audit.jsonl").read_text())
    printed = (tmp_path / "audit.jsonl").read_text().splitlines()
    assert bot.run("audit", "export").stdout.splitlines() == printed
    [line] = bot.run("audit", "--since=1h", "--event=refusal").stdout.splitlines()
    assert "refusal nobody" in line
    assert "Entries 1 to 4 are intact" in bot.run("audit", "verify").stdout
    altered = bot.run("audit", "verify", "-", stdin="\n".join(printed).replace("nobody", "dev"))
    assert (altered.returncode, "Entry 3 was altered" in altered.stderr) == (1, True)


def _rewrite(redis, key, change):
    entries = change(redis.xrange(key))
    redis.delete(key)
    for number, (_, fields) in enumerate(entries, 1):
        redis.xadd(key, fields, id=f"1-{number}")


def _edited(entries):
    return [(id, {b"line": fields[b"line"].replace(b"entry 2", b"entry X")}) for id, fields in entries]


@pytest.mark.parametrize(
    ("change", "also", "finding"),
    [
        (_edited, None, "Entry 3 was altered"),
        (lambda entries: entries[:2] + entries[3:], None, "removed or moved"),
        (lambda entries: entries[1:], None, "removed or moved"),
        (lambda entries: entries[::-1], None, "removed or moved"),
        (lambda entries: entries[:-1], None, "its end was removed|removed or moved"),
        (lambda entries: [], None, "its end was removed|removed or moved"),
        (lambda entries: entries[:-1], ("DEL", "audit-head"), "head of the chain was removed|altered"),
        (lambda entries: entries[:-1], ("SET", "audit-head", b"4:\xff"), "altered"),
        (lambda entries: entries[2:], ("SET", "audit-start", "2:a:b"), "altered"),
        (list, ("RPUSH", "audit-inbox", 'abc {"at":1,"event":"approval"}'), "not signed"),
    ],
)
def test_tampering_is_found_and_stays_found_as_the_log_grows(bot, change, also, finding):
    runtime, store = bot.runtime, bot.runtime.store
    note(runtime, 5)
    assert chain.verify(runtime)[1].seq == 5
    _rewrite(store.redis, store.key("audit"), change)
    if also:
        store.redis.execute_command(also[0], store.key(also[1]), *also[2:])
    for _ in range(2):
        with pytest.raises(chain.Broken, match=finding):
            chain.verify(runtime)
        note(runtime)


def test_an_older_copy_put_back_is_found_only_with_a_mark_kept_elsewhere(bot):
    runtime, store = bot.runtime, bot.runtime.store
    note(runtime, 3)
    earlier = store.redis.get(store.key("audit-head"))
    note(runtime, 2)
    _, witness = chain.verify(runtime)
    _rewrite(store.redis, store.key("audit"), lambda entries: entries[:3])
    store.redis.set(store.key("audit-head"), earlier)
    assert chain.verify(runtime)[1].seq == 3
    for finding in ("its end was removed", "rewound"):
        with pytest.raises(chain.Broken, match=finding):
            chain.verify(runtime, witness)
        note(runtime, 2)


def test_retention_removes_only_what_is_old_and_the_rest_still_verifies(bot):
    bot.configure(audit={"retention": "2d"})
    note(bot.runtime, chain.PAGE + 3, age=3 * 86400)
    note(bot.runtime, 2)
    for _ in range(3):
        chain.trim(bot.runtime, time.time())
    start, end = chain.verify(bot.runtime)
    kept = list(chain.lines(bot.runtime.store))
    assert (start.seq, end.seq, len(kept)) == (chain.PAGE + 3, chain.PAGE + 5, 2)
    assert chain.verify_copy(bot.runtime, [*kept, kept[0]])[1] == end


def test_processes_that_race_build_one_chain_with_every_entry(bot):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: note(bot.runtime, 3), range(60)))
    assert chain.verify(bot.runtime)[1].seq == 180

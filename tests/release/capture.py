"""Writes the folder `554aa0c`. It runs against a checkout of that commit, as that folder's README says."""

import base64
import json
import secrets
import tempfile
import threading
import time
from dataclasses import asdict
from pathlib import Path

import psutil
from installation import PATIENCE, SECRET_KEY, open_installation

from approvals.audit.chain import trim
from approvals.plan import PlanRecord
from bot.slack.manifest import manifest
from core.runtime import open_runtime
from core.settings import Settings
from lab.cluster import attach_lab
from lab.models import Says, call
from tests.samples import config_map, deployment, pod

OUT = Path(__file__).with_name("554aa0c")
DOWNTIME = 6 * 60  # between the dump and its restore; a key that would not last so long is left out
TOOL = Path("tests/tool_store/generated/tools/unused_configmaps.yaml")
CONFIG = """\
version: 1
clusters:
  lab: {{}}
people:
{people}
channels:
  - match: [{channels}]
    namespaces: [{namespace}, {namespace}-cold]
    default_namespace: {namespace}
rules:
  - {{kinds: ServiceAccount, verbs: create, approvers: [lead, colleague], approvals: 2, expires: 24h, notify: false}}
  - {{kinds: Secret, verbs: create, approvers: [lead], expires: 24h}}
  - {{approvers: [lead], expires: 24h, notify: false}}
alerts:
  shop:
    slack: {alerts}
    run_as: {{user: alerts, groups: [{namespace}]}}
verification: {{settle: 1s, timeout: 2m}}
audit: {{retention: 18250d}}
"""


def workload(name, stranded=False):
    made = deployment(name, 1)
    made["spec"]["strategy"] = {"type": "Recreate"}
    made["spec"]["template"]["spec"] |= {"nodeSelector": {"disk": "none"}} if stranded else {}
    return made


def objects(later):
    """What the namespace holds at first, or `later`, when the dump is restored and cart has been mended."""
    idle = pod("idle")
    idle["spec"]["nodeSelector"] = {"disk": "none"}
    return [
        pod("shell"),
        idle,
        workload("cart", stranded=not later),
        workload("checkout", stranded=True),
        workload("search", stranded=True),
        deployment("mailer"),
        config_map("flags", mode="new" if later else "old"),
        config_map("settings", mode="old"),
        config_map("spare"),
        {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "retired"}, "stringData": {"key": "made-up-old"}},
    ]


class Capture:
    def __init__(self, site):
        self.site, self.slack, self.teams, self.marks = site, site.slack, site.teams, {}
        names = ("engineer", "colleague", "lead")
        self.engineer, self.colleague, self.lead = in_slack = [self.slack.add_user(name) for name in names]
        self.in_teams = [self.teams.add_user(name) for name in names]
        self.shop, self.cut_off = self.slack.add_channel("shop"), self.slack.add_channel("cut-off")
        self.teams_shop = self.teams.add_channel("shop")
        self.slack.install(manifest())
        people = (
            f"  {name}:\n    slack: {slack.id}\n    teams: {teams.id}\n    terminal: {name}\n"
            f"    user: {name}\n    groups: [{site.namespace}]"
            for name, slack, teams in zip(names, in_slack, self.in_teams, strict=True)
        )
        channels = f'{self.shop.id}, cut-off, "{self.teams_shop.id}"'
        config = CONFIG.format(
            people="\n".join(people), channels=channels, namespace=site.namespace, alerts=self.shop.id
        )
        for folder in (site.folder, OUT):
            (folder / "kubehand.yaml").write_text(config)

    def say(self, mark, text, where=None, user=None, **more):
        self.marks[mark] = self.slack.say(user or self.engineer, where or self.shop, f"@kubehand {text}", **more)
        return self.marks[mark]

    def ask(self, mark, text, containing="", button="", **more):
        asked = self.say(mark, text, **more)
        return self.reply(mark, self.slack, asked, containing, button)

    def reply(self, mark, chat, where, containing="", button=""):
        self.marks[mark] = chat.wait_for_reply(where, containing, button=button, timeout=PATIENCE)
        return self.marks[mark]

    def propose(self, mark, text, **more):
        return self.ask(mark, text, button="Reject", **more)

    def approve(self, card, until, user=None):
        self.slack.click(user or self.lead, card, card.buttons[0])
        self.slack.wait_for_update(card, until, PATIENCE)

    def has(self, pattern):
        return self.site.lab.wait_for(lambda: self.site.redis.keys(f"kubehand:{pattern}"), PATIENCE, pattern)

    def memory(self):
        site = self.site
        self.ask("note", "remember that checkout belongs to the payments team", "I will remember")
        self.has("audit-printed")
        url = f"redis://127.0.0.1:{site.redis.connection_pool.connection_kwargs['port']}/0"
        trim(open_runtime(Settings(redis_url=url, secret_key=SECRET_KEY)), time.time() + 91 * 86400)
        self.ask("freeze", f"freeze {site.namespace}-cold: stocktaking", "frozen", user=self.lead)
        self.ask("tool", "import tool", "unused_configmaps", files={"tool.yaml": TOOL.read_text()})
        why = self.ask("why checkout", "why is checkout failing?", "checkout")
        self.approve(self.propose("fix", self.unstrand("checkout"), where=why), "1/1")
        self.has("incidents:*")
        site.strand("checkout")

    def standing_work(self):
        self.ask("schedule", "post a digest every 5 minutes", "Next runs")
        self.ask("digest", "digest", "checkout")
        self.ask("snooze", "snooze checkout for 30 days", "left out")
        [key] = self.has("record:schedule:*")
        # As if its last run were five minutes back, so that it posts now and remembers what it said.
        body = json.loads(self.site.redis.hget(key, "body"))
        body["done_until"] -= 300
        self.site.redis.hset(key, mapping={"body": json.dumps(body), "due": 0})
        self.site.redis.zadd("kubehand:due", {f"schedule:{body['id']}": 0})
        self.reply("scheduled digest", self.slack, self.shop, f"schedule {body['id']}")
        self.ask("watch", "watch cart for 12 hours", "watching")
        self.ask("long watch", "watch checkout for 12 hours", "watching")
        self.site.alert("CheckoutDown", "checkout")
        self.reply("alert diagnosis", self.slack, self.reply("alert", self.slack, self.shop, "from Alertmanager"))

    def unstrand(self, name):
        patch = json.dumps([{"op": "remove", "path": "/spec/template/spec/nodeSelector"}])
        return f"kubectl patch deployment {name} --type=json -p '{patch}'"

    def plans(self):
        self.approve(self.propose("finished", """kubectl patch cm flags -p '{"data":{"mode":"new"}}'"""), ": done")
        self.approve(self.propose("finished exec", "kubectl exec shell -- expr 6000 + 174"), "6174")
        self.propose("secret", "kubectl create secret generic db --from-literal=password=made-up-for-the-dump")
        self.reply("secret copy", self.slack, self.slack.dm(self.lead), button="Reject")
        self.approve(self.propose("two approvals", "kubectl create serviceaccount robot"), "Approved by")
        self.propose("apply", f"apply this\n```\n{json.dumps(config_map('settings', mode='applied'))}\n```")
        self.propose("exec", "kubectl exec shell -- expr 8000 + 128")
        self.propose("delete", "kubectl delete configmap spare")
        self.propose("patch", self.unstrand("search"), where=self.ask("why search", "why is search failing?"))
        self.site.run("ask", "--user", "engineer", "--namespace", self.site.namespace, "evict pod idle")

    def in_teams_too(self):
        teams, (engineer, _, lead) = self.teams, self.in_teams

        def ask(mark, text, **expected):
            return self.reply(mark, teams, teams.say(engineer, self.teams_shop, f"@kubehand {text}"), **expected)

        ask("teams plan", "kubectl label deployment mailer tier=back", button="Reject")
        ask("teams buttons", "why is checkout failing?")
        card = ask("irreversible", "kubectl delete secret retired", button="Reject")
        teams.click(lead, card, card.buttons[0])
        self.reply("second asking", teams, teams.dm(lead))

    def threads(self):
        self.site.model.script(call("get", kind="cm"), "The flags are kept in a ConfigMap of their own.")
        answer = self.ask("model", "would you be so good as to see to that matter", "of their own")
        self.ask("inbox", "run tool unused_configmaps", "spare", where=answer)
        self.ask("subject", "describe deployment mailer", "mailer")
        self.ask("question", "scale mailer")

    def unfinished(self):
        """Leaves replies unsent and a model in mid-turn, kills the workers, and lets work pile up."""
        slack, thinking = self.slack, threading.Event()
        slack.fail("chat.postMessage", error="channel_not_found", times=2, channel=self.cut_off.id)
        self.say("parked", "kubectl get serviceaccounts", self.cut_off)
        self.has("outbox-parked:*")
        slack.fail("chat.postMessage", status=503, times=1000, channel=self.cut_off.id)
        self.say("undelivered", "kubectl get configmaps", self.cut_off)
        self.has("outbox-head:*")
        self.site.model.script(call("get", kind="pods"), lambda _: thinking.set() or Says("Too late.", delay=600))
        self.ask("interrupted", "would you kindly ponder the first riddle", button="Stop")
        assert thinking.wait(PATIENCE)
        stopped = self.say("stopped", "would you kindly ponder the second riddle")
        slack.wait_for(lambda: stopped.reactions, PATIENCE)
        slack.say(self.colleague, stopped, "@kubehand stop")
        self.has("stop:*")
        self.site.alert("Blip", "mailer", "resolved")
        self.has("alert-ended:*")
        time.sleep(1)
        pool = psutil.Process(self.site.processes[0].pid)
        for process in (pool, *pool.children(recursive=True)):
            process.kill()
        self.say("queued", "kubectl get deployments")
        slack.open_home(self.lead)
        self.site.alert("SearchDown", "search")
        slack.settle()
        self.has("record:home:*")
        self.site.processes[1].terminate()
        self.site.processes[1].wait()

    def chat(self):
        def marks(message):
            return [name for name, marked in self.marks.items() if marked is message]

        slack = [
            {"marks": marks(m), "channel": m.channel, "ts": m.ts, "user": m.user, "thread_ts": m.thread_ts}
            | {"only_for": m.only_for, "text": m.text, "blocks": m.blocks}
            for m in self.slack.transcript
        ]
        teams = [
            {"marks": marks(m), "channel": m.channel, "id": m.id, "user": m.user, "thread": m.thread}
            | ({"activity": m.versions[-1].activity} if m.user == self.teams.bot.id else {"text": m.plain})
            for m in self.teams.transcript
        ]
        return {
            "slack": {
                "manifest": manifest(),
                "users": {each.name: each.id for each in (self.engineer, self.colleague, self.lead)},
                "channels": {each.name: each.id for each in (self.shop, self.cut_off)},
                "messages": slack,
            },
            "teams": {
                "users": [{name: asdict(each)[name] for name in ("name", "id", "account")} for each in self.in_teams],
                "channel": {"id": self.teams_shop.id, "name": self.teams_shop.name},
                "messages": teams,
            },
        }


def readable(value):
    try:
        return value.decode()
    except UnicodeDecodeError:
        return {"base64": base64.b64encode(value).decode()}


def dump(redis):
    def fields(mapping):
        return {name.decode(): readable(value) for name, value in sorted(mapping.items())}

    read = {
        "string": lambda key: readable(redis.get(key)),
        "hash": lambda key: fields(redis.hgetall(key)),
        "list": lambda key: [*map(readable, redis.lrange(key, 0, -1))],
        "set": lambda key: sorted(map(readable, redis.smembers(key))),
        "zset": lambda key: {name.decode(): score for name, score in redis.zrange(key, 0, -1, withscores=True)},
        "stream": lambda key: {id.decode(): fields(entry) for id, entry in redis.xrange(key)},
    }
    keys = {}
    for key in sorted(map(bytes.decode, redis.keys())):
        kind, ttl = redis.type(key).decode(), redis.ttl(key)
        if (ttl == -1 or ttl > DOWNTIME + 120) and not key.startswith(("kubehand:discovery:", "rq:worker")):
            keys[key] = {"type": kind, "ttl": None if ttl == -1 else ttl, "value": read[kind](key)}
    return keys


def write(name, content):
    (OUT / name).write_text(json.dumps(content, indent=1, ensure_ascii=False) + "\n")


def main():
    lab, namespace = attach_lab(), f"release-{secrets.token_hex(4)}"
    with tempfile.TemporaryDirectory() as folder, open_installation(lab, Path(folder), namespace) as site:
        uids = site.create(objects(later=False))
        capture = Capture(site)
        site.start()
        site.kubectl("wait", "--for=condition=Ready", "pod/shell", f"--timeout={PATIENCE}s")
        for step in (capture.memory, capture.standing_work, capture.plans, capture.in_teams_too, capture.threads):
            step()
        (OUT / "audit.jsonl").write_text(site.run("audit", "export"))
        shelf = ("--user", "lead", "--channel", f"slack:{capture.shop.id}")
        (OUT / "tool.yaml").write_text(site.run("tools", "export", "unused_configmaps", *shelf))
        capture.unfinished()
        keys = dump(site.redis)
        plans = [
            PlanRecord.model_validate_json(keys[key]["value"]["body"]).plan for key in keys if ":record:plan:" in key
        ]
        write("redis.json", keys)
        write("chat.json", capture.chat())
        write("cluster.json", dict(zip(uids, objects(later=True), strict=True)))
        write(
            "capture.json",
            {
                "at": int(time.time()),
                "downtime": DOWNTIME,
                "namespace": namespace,
                "server": lab.server,
                "teams_origin": site.teams.settings["service_url"].removesuffix("/teams/"),
                "teams_bot": site.teams.bot.id,
                "digested": {plan.digest: plan.model_dump(mode="json", exclude_defaults=True) for plan in plans},
            },
        )
        assert "Traceback" not in site.log(), site.log()


if __name__ == "__main__":
    main()

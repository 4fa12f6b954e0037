"""What was wrong with a workload before, and what fixed it. It is told only in the channel where it happened.

    problems:CONVERSATION         hash: what was last diagnosed in a thread, by object
    incidents:CHANNEL:OBJECT      list, newest first

An incident is a diagnosed problem followed, in the same thread, by a verified plan on that object or on one that the
cause names. No model writes any of it.
"""

import re
import time
from typing import cast

from approvals.description import brief_lines, title
from approvals.plan import PlanRecord
from core.ref import Ref
from core.reply import Bullets, Finding, Reply, paragraph, plain
from core.request import Conversation, stable_id
from core.store import Commands, Store
from core.values import Value
from core.wording import duration, series, shorten

RETENTION = 180 * 24 * 3600
PROBLEM_RETENTION = 24 * 3600
MAX_KEPT = 3  # for one object
MAX_FINDINGS = 10


class Incident(Value):
    cause: str
    fix: str
    plan: str
    at: float


def cluster_of(reply: Reply) -> str:
    return reply.headline.partition(" · ")[0]


def with_history(store: Store, conversation: Conversation, reply: Reply, causes: bool = True) -> Reply:
    """Notes the problems that a reply reports, and adds what fixed those objects before.

    A cause may quote a log line, so `causes` is false for a reader who must see none.
    """
    problems = [finding for finding in reply.findings if finding.severity == "problem"][:MAX_FINDINGS]
    by_object = {_object(cluster_of(reply), finding): finding for finding in reversed(problems)}
    if not by_object:
        return reply
    key, lines = store.key("problems", conversation.key), []
    fields = [word for id, finding in by_object.items() for word in (id, finding.model_dump_json())]
    store.commit(Commands(("HSET", key, *fields), ("EXPIRE", key, PROBLEM_RETENTION)))
    for id, finding in reversed(by_object.items()):
        for stored in cast(list[bytes], store.redis.lrange(_key(store, conversation, id), 0, -1)):
            past = Incident.model_validate_json(stored)
            what = f"{finding.name}, {duration(time.time() - past.at)} ago" + (f": {past.cause}" if causes else "")
            lines.append((f"{what.rstrip('.')}. Fixed by {past.plan}: {past.fix}",))
    before = (paragraph("Seen before in this channel:"), Bullets(lines=tuple(lines[:MAX_KEPT]))) if lines else ()
    return reply.model_copy(update={"parts": (*reply.parts, *before)})


def record_fix(store: Store, record: PlanRecord) -> None:
    """For a plan whose result has been verified."""
    plan = record.plan
    problems = store.key("problems", plan.conversation.key)
    targets = [step.operation.target for step in plan.steps if step.operation.type != "exec"]
    details = [plain(line) for step in plan.steps for line in brief_lines(step) or ()]
    fix = shorten(title(plan) + (f" ({series(details, most=3)})" if details else ""), 300)
    for id, stored in cast(dict[bytes, bytes], store.redis.hgetall(problems)).items():
        finding = Finding.model_validate_json(stored)
        if id.decode() == _object(plan.cluster, finding) and any(_concerns(finding, each) for each in targets):
            incident = Incident(cause=shorten(finding.cause, 300), fix=fix, plan=plan.id, at=time.time())
            key = _key(store, plan.conversation, id.decode())
            kept = ("LPUSH", key, incident.model_dump_json()), ("LTRIM", key, 0, MAX_KEPT - 1)
            store.commit(Commands(*kept, ("EXPIRE", key, RETENTION), ("HDEL", problems, id.decode())))


def _concerns(finding: Finding, target: Ref) -> bool:
    named = target.name == finding.name or re.search(rf"(?<![\w-]){re.escape(target.name)}(?![\w-])", finding.cause)
    return bool(named) and target.namespace in (finding.namespace, "")


def _object(cluster: str, finding: Finding) -> str:
    return stable_id(cluster, finding.kind, finding.namespace, finding.name)


def _key(store: Store, conversation: Conversation, id: str) -> str:
    return store.key("incidents", conversation.channel_key, id)

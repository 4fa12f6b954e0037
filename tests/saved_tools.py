"""Sample tools, and a namespace whose answers are known. A model wrote the tools, answering the generator's prompts."""

import secrets
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from approvals.audit.history import AuditQuery, search
from tool_store.generated.definition import Contract, Example, read_definition
from tool_store.generated.registry import Registry

FOLDER = Path(__file__).parent / "tool_store" / "generated"
SAMPLES = sorted(path.stem for path in (FOLDER / "tools").glob("*.yaml"))


@cache
def sample(name="pods_without_limits"):
    return read_definition((FOLDER / "tools" / f"{name}.yaml").read_text())


def example(**fields):
    return Example(**fields)


def edited(definition, old, new):
    assert old in definition.source
    return definition.model_copy(update={"source": definition.source.replace(old, new)})


def unproved(body, reads=("pods",), proposes=(), name="probe_tool"):
    """A tool with one text column, `out`, as if it had somehow passed its checks."""
    contract = Contract(
        behaviour="Anything.",
        parameters=[{"name": "namespace", "type": "text"}],
        columns=[{"name": "out", "type": "text"}],
        reads=reads,
        proposes=proposes,
    )
    source = "def run(namespace: str) -> list[Row]:\n" + "".join(f"    {line}\n" for line in body.splitlines())
    return sample().model_copy(update={"name": name, "contract": contract, "source": source + "    return []\n"})


def registry_of(bot, channel=""):
    return Registry(bot.runtime, bot.context().request, channel)


def events(bot):
    """What the audit log says of saved tools."""
    return [(entry.state, entry.summary) for entry, _ in search(bot.runtime, AuditQuery(events=("tool",)))]


@contextmanager
def open_shop(lab):
    name = f"tools-{secrets.token_hex(4)}"
    lab.create_namespace(name)
    lab.apply((FOLDER / "shop.yaml").read_text(), name)
    lab.wait_for(lambda: len(lab.api.get(f"/api/v1/namespaces/{name}/pods")["items"]) == 7, what="seven pods")
    try:
        yield name
    finally:
        lab.delete_namespace(name)

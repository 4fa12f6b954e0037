"""A kind of step is one file, and no other code needs to know which kinds there are."""

import ast
import tomllib
from pathlib import Path

import pytest

from approvals.steps.registry import load_handlers
from cluster.operations import Operation
from tests.approvals.note_step import Note
from tests.samples import config_map, create

ROOT = Path(__file__).parents[2]


def operation_classes(base=Operation):
    return {name for each in base.__subclasses__() for name in (each.__name__, *operation_classes(each))}


def switches(source):
    """Return the lines that ask an operation for its class, its `type`, or a field that only some kinds have."""
    load_handlers()
    classes, found = operation_classes(), []
    tree = ast.parse(source)
    imports = [node for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)]
    ours = [node for node in imports if (node.module or "").startswith(("cluster.operations", "approvals.steps"))]
    kinds = {each.asname or each.name for node in ours for each in node.names if each.name in classes}

    def names_a_kind(*nodes):
        return any(getattr(each, "id", None) in kinds for node in nodes for each in ast.walk(node))

    for node in ast.walk(tree):
        match node:
            case ast.Call(func=ast.Name(id="isinstance" | "issubclass"), args=[_, kind]) | ast.MatchClass(cls=kind):
                asks = names_a_kind(kind)
            case (
                ast.Call(func=ast.Name(id="type" | "getattr" | "hasattr"), args=[subject, *_])
                | ast.Attribute(value=subject, attr="type" | "__class__")
            ):
                asks = ast.unparse(subject).endswith("operation")
            case _:
                asks = False
        found += [node.lineno] if asks else []
    return found


@pytest.mark.parametrize(
    "line",
    [
        "isinstance(each, Delete | Evict)",
        "match each:\n case Delete(): pass",
        "step.operation.type == 'exec'",
        "type(operation) is Delete",
        "getattr(step.operation, 'body', None)",
    ],
)
def test_a_switch_is_recognised(line):
    assert switches(f"from cluster.operations import Delete, Evict\n{line}")


def test_only_the_handlers_know_the_kinds_of_step():
    packages = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["importlinter"]["root_packages"]
    files = [file for name in packages for file in (ROOT / name).rglob("*.py")]
    texts = {file: file.read_text() for file in files if ROOT / "approvals/steps" not in file.parents}
    concerned = {file: text for file, text in texts.items() if "operation" in text or "approvals.steps" in text}
    assert concerned
    assert [f"{file}:{line}" for file, text in concerned.items() for line in switches(text)] == []


def test_a_new_kind_of_step_lives_its_whole_life_from_one_file(office, lab, namespace, monkeypatch):
    target, store = create(lab, namespace, config_map()), office.runtime.store
    sent, accepted = (store.key("note", state, target.name) for state in ("sent", "accepted"))
    # No tool proposes a note, so one that proposes a delete is made to.
    monkeypatch.setattr("tool_store.change.editing.Delete", lambda target, **_: Note(target=target, text="new"))
    store.redis.set(accepted, "older")
    stale = office.ask("kubectl delete cm settings")
    card = office.card(stale).as_text()
    assert all(words in card for words in (f"Leave a note on {target}", "older becomes new", "Undo available"))

    store.redis.set(accepted, "old")
    office.click("lead", stale)
    assert (office.plan(stale).state, store.redis.get(sent)) == ("stale", None)

    id = office.ask("kubectl delete cm settings")
    office.click("lead", id)
    assert store.redis.get(sent) == b"new"
    assert "The note waits for review" in office.card(id).as_text()
    store.redis.set(accepted, "new")
    assert office.watch(id).check.state == "verified"

    office.run("undo")
    assert store.redis.get(sent) == b"old"
    assert office.writes() == []

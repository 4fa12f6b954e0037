"""Holding a manifest's secrets hides them, and changes no value once they are put back."""

import json

import pytest

from agents.parsing.kubectl.yaml_input import read_yaml
from core.redaction import HELD
from core.typed_secrets import mask_typed

SECRET = "apiVersion: v1\nkind: Secret\nmetadata:\n  name: db\n"
SCRIPT = "apiVersion: v1\nkind: Pod\nmetadata:\n  name: job\nspec:\n"
KEY = "-----BEGIN PRIVATE KEY-----\nhunter2AAAA\nBBBB\n-----END PRIVATE KEY-----\n"


def masked_and_restored(text):
    held = {}

    def hold(value):
        held[marker := f"held:{len(held):012x}"] = value
        return marker

    masked = mask_typed(text, lambda value: value if HELD.search(value) else hold(value))
    parsed = read_yaml(masked)
    restored = HELD.sub(lambda marker: json.dumps(held[marker[0]])[1:-1], json.dumps(parsed.documents))
    return masked, json.loads(restored), parsed.notes


@pytest.mark.parametrize(
    "text",
    [
        SECRET + "stringData:\n  a: hunter2 # old\n  b: 'it''s'\n  c: \"x\\ty\"\n  d: 12:30\n  e: a #b\n",
        SECRET + "stringData:\n  a: |+\n    hunter2\n       \n    # two\n\n  b: >-\n    x\n    y\n",
        SECRET + "stringData:\n  a: &pw hunter2\n  b: *pw\n",
        SECRET + "stringData: &all\n  a: hunter2\n",
        SECRET + "stringData:\n  <<: {a: hunter2}\n  b: !!binary aGk=\n",
        SECRET + "stringData:\n  <<:\n    a: hunter2\n    b: c\n",
        SECRET + "stringData: {a: &pw hunter2, b: *pw}\n",
        SECRET + "stringData:\n  a: “hunter2”\n",
        SECRET + "stringData: {a: “hunter2”}\n",
        (SECRET + "stringData:\n  a: hunter2\n  b: |\n    x y\n").replace("  ", "\xa0\xa0"),
        (SECRET + "stringData:\n  a: hunter2\n").replace(" ", "\xa0"),
        (SECRET + "stringData:\n  a: |\n    hunter2\n    y\n").replace("  ", "\t"),
        SECRET + "stringData:\n\u200b  a: hunter2\n",
        '{"apiVersion": "v1", "kind": "Secret", "stringData": {"a": "hunter2\\ud83d\\ude00\\/"}}',
        "{“apiVersion”:“v1”,“kind”:“Secret”,“stringData”:{“a”:”hunter2\\n”}}",
        SCRIPT
        + "  run: |\n    kubectl create secret generic a --from-literal=p='hunter2 x' --from-literal=q=$(cat f)\n",
        SCRIPT + '  run: kubectl create secret generic a --from-literal=p="hunter2 x"\n',
        SCRIPT + "  file: |\n    - name: DB_PASSWORD\n      value: 'hunter2' # old\n",
        SCRIPT + "  file: |\n    kind: Secret\n    stringData:\n      a: |\n        hunter2\n",
        SCRIPT + "  note: the token is 'hunter2'\n",
        SCRIPT + "  pem: |\n" + "".join(f"    {line}\n" for line in KEY.splitlines()),
        SCRIPT + f"  pem: {json.dumps(KEY)}\n",
        SCRIPT + '  password: "hunter2\\"x"\n',
        SCRIPT + "  env:\n  - name: A_TOKEN\n    value: &t hunter2\n  - name: B_TOKEN\n    value: *t\n",
    ],
    ids=range(24),
)
def test_holding_hides_the_secret_and_changes_no_value(text):
    masked, documents, notes = masked_and_restored(text)
    assert "hunter2" not in masked
    assert (documents, bool(notes)) == (read_yaml(text).documents, bool(read_yaml(text).notes))


@pytest.mark.parametrize(("typed", "value"), [("1234 # old", "1234"), ("0o17", "0o17"), ("!x1", "!x1"), ("*x1", "*x1")])
def test_a_secret_that_yaml_would_not_read_as_text_is_the_text_that_was_typed(typed, value):
    masked, [secret], _ = masked_and_restored(f"{SECRET}stringData:\n  a: {typed}\n")
    assert (value in masked, secret["stringData"]) == (False, {"a": value})


def test_curly_quotes_inside_straight_ones_are_part_of_a_literal():
    held = []
    mask_typed(
        "kubectl create secret generic a --from-literal=p='a“b'", lambda value: held.append(value) or "held:" + "0" * 12
    )
    assert held[0] == "a“b"


def test_the_code_between_two_secrets_of_a_script_stays_visible():
    line = "k create secret generic a --from-literal=p=hunter2 && rm -r /data && kubectl set env a TOKEN='hunter2'"
    masked, [pod], _ = masked_and_restored(f"{SCRIPT}  run: |\n    {line}\n")
    assert ("hunter2" in masked, " && rm -r /data && " in masked, pod["spec"]["run"]) == (False, True, f"{line}\n")

"""Holding the secrets of parsed data hides them, hides nothing that could run, and changes no value."""

import base64
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.held_values import map_strings, with_values_held
from core.secret_names import HELD

VALUE = "Zq7xPlanted9"
KEY = f"-----BEGIN PRIVATE KEY-----\n{VALUE}\n{VALUE}==\n-----END PRIVATE KEY-----\n"
SECRET = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "db"}}


def held(data, is_secret=False):
    """Return the masked data, having checked that putting the values back gives `data`."""
    values = {}

    def hold(value):
        values[marker := f"held:{len(values):012x}"] = value
        return marker

    masked = with_values_held(data, hold, is_secret)
    assert map_strings(masked, lambda text: HELD.sub(lambda marker: values[marker[0]], text)) == data
    return masked


@pytest.mark.parametrize(
    "data",
    [
        SECRET | {"stringData": {"name": VALUE, "b": f"two\n{VALUE}; lines"}},
        SECRET | {"stringdata": {"a": VALUE}},
        SECRET | {"stringData": None, "a": VALUE},
        SECRET | {"stringData": {"a": VALUE}, "metadata": {"name": "db", "annotations": {"copy": f"a is {VALUE}"}}},
        {"kind": "SecretList", "items": [{"data": {"a": VALUE}}]},
        [SECRET | {"stringData": {"a": VALUE}}, {"kind": "ConfigMap", "data": {"repeated": VALUE}}],
        {"spec": {"template": {"stringData": {"a": VALUE}}}},
        {"env": [{"value": f"a b; {VALUE}", "name": "DB_PASSWORD"}]},
        {"env": {"DB_PASSWORD": f"a\\{VALUE}", "URL": f"postgres://a:b&c;{VALUE}@db/x"}},
        [{"op": "add", "path": "/data/password", "value": VALUE}],
        {"data": {"key": KEY, "json": json.dumps({"a": KEY}), "run": f"echo '{json.dumps(KEY)}' > f"}},
        {"data": {"app.yaml": f"a: b\npassword: x;{VALUE}\ntoken: |\n  a b\n  {VALUE}\n"}},
        {"data": {"config": f"a: b\npassword: two {VALUE}\n"}},
        {"data": {"config": base64.b64encode(f"password={VALUE} and more".encode()).decode()}},
        {"command": ["mysql", "-uroot", f"-pa;{VALUE}"], "args": ["redis-cli", "-a", VALUE, "info"]},
        {"command": ["curl", "-u", f"bob:{VALUE}", "http://x"]},
        {"command": ["login", "--token", VALUE]},
        {"command": ["sh", "-c", f"PASSWORD='a;b {VALUE}' run; token=a1b2;secret={VALUE}&&mysql -p{VALUE}"]},
        *({"data": {"a": f"a: b\n{line}\n"}} for line in (f"requirepass {VALUE}", f'dbPass: "{VALUE}"')),
    ],
    ids=range(20),
)
def test_a_secret_is_held(data):
    masked = json.dumps(held(data))
    assert (VALUE in masked, "held:" in masked) == (False, True)


@pytest.mark.parametrize(
    "patch",
    [
        {"stringData": {"a": VALUE, "b": None}, "data": {"$patch": "replace", "c": VALUE}},
        [{"op": "add", "path": path, "value": value} for path, value in (("/data/a", VALUE), ("/data", {"a": VALUE}))],
    ],
)
def test_a_patch_of_a_secret_keeps_only_its_keys_and_directives(patch):
    assert HELD.sub(VALUE, json.dumps(masked := held(patch, is_secret=True))) == json.dumps(patch)
    assert VALUE not in json.dumps(masked)


@pytest.mark.parametrize(
    ("script", "shown"),
    [
        (f"PASSWORD={VALUE};reboot", "PASSWORD=§;reboot"),
        (f"PASSWORD={VALUE}&&reboot|tee>f", "PASSWORD=§&&reboot|tee>f"),
        (f"TOKEN={VALUE}$(reboot)", "TOKEN=§$(reboot)"),
        (f'TOKEN="{VALUE}`reboot`"', 'TOKEN="§`reboot`"'),
        (f"sh -c token='{VALUE};reboot'", "sh -c token='§;reboot'"),
        (f"password={VALUE},host=db", "password=§,host=db"),
        (f"password: {VALUE}; reboot\nls", "password: §; reboot\nls"),
        (f"x --from-literal=password='{VALUE} 2' && rm -r /d", "x --from-literal=password='§' && rm -r /d"),
        (f"{KEY}reboot", "-----BEGIN PRIVATE KEY-----\n§\n-----END PRIVATE KEY-----\nreboot"),
        ("echo -----BEGIN PRIVATE KEY-----\nreboot\nrm -r /d", None),
        ('echo "password=" && reboot && echo "x"', None),
        ("PASSWORD= reboot", None),
        ("token: |\n  reboot\n  rm -r /d\n", None),
        ('echo "Rotating token to ${NEW}" && rotate\necho "password is set" > /f', None),
        ('echo "token is $T" && ls "/a b"', None),
    ],
)
def test_nothing_that_could_run_is_held(script, shown):
    [masked] = held({"args": [script]})["args"]
    assert HELD.sub("§", masked) == (shown or script)


@pytest.mark.parametrize(
    ("words", "shown"),
    [(["env", "PASSWORD=", "reboot"], "env PASSWORD= reboot"), (["ssh", "a", "mysql", "-pb;ls"], "ssh a mysql -p§;ls")],
)
def test_no_argument_that_could_run_is_held(words, shown):
    assert HELD.sub("§", " ".join(held({"command": words})["command"])) == shown


def test_names_labels_and_references_are_left_alone():
    data = {
        "metadata": {"name": "token", "labels": {"api-key": "abc123"}},
        "certificateRefs": [{"kind": "Secret", "name": "tls"}],
        "selector": "token=abc123",
    }
    assert held(data) == data


PIECES = [
    "password",
    "TOKEN",
    "=",
    ": ",
    '"',
    "'",
    "\\",
    "\n",
    " ",
    ";",
    "&&",
    "$(",
    ")",
    VALUE,
    KEY,
    "://a:",
    "@",
    "|",
]


@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join))
def test_holding_is_undone_exactly_in_any_string(text):
    held({"args": [text], "data": {"a.yaml": text, "b": text}, "stringData": {"a": text}})

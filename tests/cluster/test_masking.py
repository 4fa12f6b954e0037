"""Credentials in objects and in the files that they hold; and what only looks like one."""

import base64
import json
import random

import pytest

from cluster.masking import LAST_APPLIED, Masker
from core.redaction import Redactor
from core.secret_names import HIDDEN
from tests.samples import config_map

REDACTOR = Redactor(b"key")
VALUE = "Zq7xPlanted9"
ENCODED = base64.b64encode(VALUE.encode()).decode()

# What lies between « and » is hidden, and every other byte stays.
FILES = [
    "env:\n- name: DB_PASSWORD  # ours\n  value: «plain words here»  # rotate\n- name: MODE\n  value: fast\n",
    "env:\n  - value: '«it''s»'\n    name: DB_PASSWORD\n  - value: fast\n    name: MODE\n",
    "env:\r\n- name: DB_PASSWORD\r\n  value: «swordfish»\r\n- name: MODE\r\n  value: fast\r\n",
    "- name: DB_PASSWORD\n  # a comment\n  value: |\n    «one\n    two»\n- name: A\n  value: b\n",
    "-\n  name: API_TOKEN\n  value: «swordfish»\n",
    'env: [{name: DB_PASSWORD, value: «swordfish»}, {value: "«x y»", name: API_KEY}, {name: A, value: b}]',
    '{\n  "env": [\n    {\n      "value": "«swordfish»",\n      "name": "DB_PASSWORD"\n    }\n  ],\n  "a": 1\n}\n',
    '[{"name":"DB_PASSWORD","value":"«a\\"b»"},{"name":"A","value":"b"}]',
    '{"file": "db:\\n  password: |\\n    «swordfish»\\n  port: 5432\\n"}',
    '{"inner": "{\\"name\\": \\"DB_PASSWORD\\", \\"value\\": \\"«swordfish»\\"}"}',
    "db:\n  password: |\n    «one\n\n    two: x\n    # three»\n  # the port\n  port: 5432\n",
    "password: >-  # folded\n  «swordfish»\nuser: bob\n",
    "password:\n  «swordfish»\nuser: bob\n",
    "password: «correct horse\n  battery»\nuser: bob\n",
    'password: "«one\n  two»"\nuser: bob\n',
    "password: &shared «swordfish»\nuser: bob\n",
    "password:\n  value: «swordfish»\n",
    "passwords:\n- «swordfish»\n- «marlin»\nusers:\n- bob\n",
    "args:\n- --password\n- «swordfish»\n- --port\n- '80'\n",
    "kind: ConfigMap\ndata:\n  a: b\n---\ndata:\n  a: «Yg==»\n  b: |\n    «x: y»\nkind: Secret\n---\ndata:\n  c: d\n",
    "items:\n- kind: Secret\n  metadata:\n    name: db\n  stringData: {url: «swordfish», pin: '«12»'}\n",
    "outer: |\n  kind: Secret\n  data:\n    a: «Yg==»\nother: 1\n",
    '{"kind": "Secret", "metadata": {"name": "db"}, "data": {"a": "«Yg==»"}}',
    "{kind: Secret, data: {a: «Yg==», b: «Yw==»}}",
    "kind: Secret\ndata:\n{{- if .Values.a }}\n  a: «Yg==»\n{{- end }}\n  b: {{ .Values.b | b64enc }}\n",
    "{{- range .Values }}\n- name: DB_PASSWORD\n  value: «swordfish»\n{{- end }}\n\tbroken: [\n",
    'port 6379\nrequirepass «swordfish»\nmasterauth "«two words»"\n# requirepass «old»\nmaxmemory 1gb\n',
    "requirepass «swordfish»",
    "redis-server --requirepass «swordfish» --port 6379",
    "sentinel auth-pass main «swordfish»\nuser app on >«marlin» ~* +@all\n",
    "server {\n  set $api_key «swordfish»;\n  ssl_password «marlin»;\n  proxy_pass http://web:80;\n}\n",
    *("dbPass: «swordfish»", "dbPass=«swordfish»", '{"dbPass": "«swordfish»"}', "starting with adminPwd=«x7Kq» now"),
    "export DB_PASSWORD=«two words»\nPGPASS='«x y»'\nHOST=db\n",
    '[db]\nhost = db\npassword = «two words»\n\n[other]\nsmtpPass = "«swordfish»"  # note\n',
    'password = """«\none\ntwo\n»"""\nport = 1\n',
    "db.password=«one\\\n  two»\ndb.user=bob\n",
    "\ufeffrequirepass «swordfish»\n",
    '[[env]]\nname = "DB_PASSWORD"\nvalue = "«swordfish»"\n[[env]]\nname = "A"\nvalue = "b"\n',
    "shared: &word «swordfish»\npassword: «*word»\n",
    "password: !!binary |\n  «YWJj»\nport: 1\n",
    "Server=db;Password=«two words»;Encrypt=true",
    '<property name="db.password" value="«swordfish»"/>',
    "mysql://root:«1234/abcd»@db:3306/shop",
    *("CREATE USER app WITH PASSWORD '«it''s»';", "CREATE USER 'a'@'%' IDENTIFIED BY '«x y»';\n"),
    *("ALTER ROLE a password '«x7»' VALID UNTIL 'infinity';", "define('DB_PASSWORD', '«swordfish»');"),
    *("machine example.com login bob password «swordfish»\n", "  stats auth admin:«swordfish»\n"),
    "userlist ops\n  user ops insecure-password «swordfish»\n",
    "pagerduty_configs:\n- send_resolved: true\n  routing_key: «R0swordfish»\n",
    "url: https://db/a?password=«swordfish»&sslmode=require\n",
    "<db><dbPass>«swordfish»</dbPass></db>",
    *(f"url: postgres://app:«{word}»@db:5432/shop?a=b" for word in ("a/b", "a@b", "a#b", "a:b", "a/b@c#d:e?f", "/ab")),
    "redis://:«a/b»@cache/0 and amqp://bob@corp:«c/d»@mq",
    "https://bob:«a/b»@example.com/users/carol@example.com",
    'spec.dbPass: Invalid value: "«x7»": should be at least 8 chars long',
]
HARMLESS = [
    *("bypass: cache\ncompass: north\npassthrough: tls\nsurpass = all\n", "sslPassthrough: enabled\nbyPass: cache\n"),
    *(
        "http://host:8080/path@x",
        "https://host:443/a?mail=bob@example.com",
        "https://host/a:b@c",
        "http://[::1]:80/a@b",
    ),
    *("docker://registry:5000/app@sha256:abc", "oci://app:v1@sha256:abc", "http://host:${PORT}/a@b"),
    *("postgres://db:5432/shop?user=bob@corp", "existingSecret: db\nimagePullSecret: hub\n", "MIIB\nabcPw==\n"),
    "secretName: db\nsecretKeyRef:\n  name: db\n  key: password\n",
    "- name: DB_PASSWORD\n  valueFrom:\n    secretKeyRef: {name: db, key: password}\n- name: MODE\n  value: fast\n",
    "password: {{ .Values.password }}\ntoken: ${TOKEN}\napiKey: ''\npasswordFile: /run/secrets/db\n",
    "kind: ConfigMap\ndata:\n  a: b\n---\nkind: Secret\nmetadata:\n  name: db\n",
    "location / {\n  proxy_pass http://web;\n  fastcgi_pass php:9000;\n}\nProxyPass /app\n",
    *(
        "routing_key: orders.created\n",
        "user bob password expired yesterday",
        "keys = ['password', 'username', 'host']",
    ),
    "token is \n/\n",
    *("password changed", "token: expired at noon", "# password required\nport 1\n", "firstPass: parse\nb: c\n"),
]


def in_config_map(text):
    return Masker(REDACTOR).mask(config_map(file=text))["data"]["file"]


def plain(form):
    return form.replace("«", "").replace("»", "")


@pytest.mark.parametrize("form", FILES)
def test_only_the_credentials_in_a_file_are_hidden(form):
    pieces = form.replace("»", "«").split("«")
    expected = "".join(REDACTOR.hide(piece) if index % 2 else piece for index, piece in enumerate(pieces))
    assert in_config_map(plain(form)) == expected
    assert in_config_map(expected) == expected


@pytest.mark.parametrize("text", HARMLESS)
def test_what_is_no_secret_stays(text):
    assert in_config_map(text) == text


@pytest.mark.parametrize("name", ["userlist.txt", ".pgpass", ".htpasswd", ".git-credentials"])
def test_a_file_that_holds_nothing_but_credentials_is_hidden_whole(name):
    assert HIDDEN.fullmatch(Masker(REDACTOR).mask(config_map(**{name: '"app" "swordfish"\n'}))["data"][name])


def test_any_text_can_be_put_together_again_from_its_masked_form():
    chance = random.Random(14)
    lines = [line for form in FILES + HARMLESS for line in plain(form).splitlines(keepends=True)]
    for _ in range(400):
        text, found = "".join(chance.choices(lines, k=6)), []
        masked = REDACTOR.text(text, found)
        values = {REDACTOR.hide(value): value for value in found}
        assert HIDDEN.sub(lambda match, values=values: values[match[0]], masked) == text


@pytest.mark.parametrize("unit", ["pass=", "{", '"\\', "a://b:", "- ", "pass: '\n", 'pass="""a\n', "pass=a\\\n", " "])
def test_the_largest_value_cannot_stall_a_worker(unit):
    """Anything quadratic would run into the suite's time limit."""
    assert in_config_map("password\n" + unit * (100_000 // len(unit)))


SECRET = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "db"}}
PARTS = [
    SECRET | {"data": {"a": ENCODED}},
    SECRET | {"data": {"a": VALUE + "!"}},
    SECRET | {"stringData": {"a": VALUE}, "metadata": "odd"},
    {"kind": "SecretList", "items": [{"data": {"a": ENCODED}}]},
    {"name": "db", "stringData": {"a": VALUE}},
    {"dbPass": VALUE},
    {"password": {"value": VALUE}},
    {"passwords": [VALUE]},
    json.dumps(SECRET | {"data": {"a": ENCODED}}),
    base64.b64encode(f"kind: Secret\nstringData:\n  a: {VALUE}\n".encode()).decode(),
]


@pytest.mark.parametrize("key", ["resources", "labels", "tolerations", "name", "kind", "managedFields", "template"])
def test_a_secret_is_hidden_under_any_key_of_a_custom_resource(key):
    for part in PARTS:
        for held in (part, [part], [[{"manifest": {"objects": [part]}}]]):
            obj = json.loads(json.dumps({"apiVersion": "example.com/v1", "kind": "Bundle", "spec": {key: held}}))
            shown = json.dumps(Masker(REDACTOR).mask(obj))
            assert HIDDEN.search(shown), shown
            assert VALUE not in shown
            assert ENCODED not in shown


def test_a_numeric_password_is_hidden_and_other_numbers_are_not():
    spec = Masker(REDACTOR).mask({"apiVersion": "a.b/v1", "spec": {"password": 918273, "maxToken": 40000}})["spec"]
    assert spec == {"password": REDACTOR.hide("918273"), "maxToken": 40000}


@pytest.mark.parametrize(
    "record",
    [
        SECRET | {"stringData": {"old": VALUE}},
        SECRET | {"data": {"old": ENCODED}},
        config_map(old=f"-----BEGIN PRIVATE KEY-----\n{VALUE}"),
        config_map(old=f"password={VALUE}\\"),
    ],
)
def test_a_last_applied_record_keeps_its_keys_and_loses_its_values(record):
    obj = {"apiVersion": "v1", "kind": record["kind"], "metadata": {"annotations": {LAST_APPLIED: json.dumps(record)}}}
    shown = json.loads(Masker(REDACTOR).mask(obj)["metadata"]["annotations"][LAST_APPLIED])
    assert HIDDEN.search((shown.get("data") or shown["stringData"])["old"])
    assert VALUE not in str(shown)

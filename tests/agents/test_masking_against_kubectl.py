"""Generated manifests and commands with awkward values, through Kubehand and through the real kubectl.

Both must leave the same objects in twin namespaces, and no Secret's value may be in Redis (which holds the audit log
and the replies) or in a request to the model. Every such value contains `PLANTED`.
"""

import base64
import json
import random
import shlex
import subprocess

import pytest

from lab.models import ModelServer

PLANTED = "Zq7xPl"
PIECES = [
    *(
        "password",
        "token is ",
        "secret: ",
        "api_key=",
        "--password ",
        "postgres://a:b@c",
        "kind: Secret",
        "stringData:",
    ),
    *('"', "'", "\\", "\\n", "#", " # ", ": ", "*p", "&p ", "{", "}", "[", ",", "a=b", "=", "|", "!", "%", "@", "- "),
    *("$T", "${NEW}", "$(id)", " && ", "; ", " > /f", " ", "\t", "\n", "é", "“", "’", "\xa0", "word", "12", "no"),
]
SCRIPT_LINES = [
    *('echo "Rotating token to ${NEW}" && rotate', 'echo "password is set" > /f', "mysql -pS3cret9 -e 'select 1'"),
    *("export API_TOKEN='a b;c'; run", 'curl -u bob:hunter2 "http://x/?token=abc123&b=c"', "  # password: old"),
    *("-----BEGIN PRIVATE KEY-----", "MIIEvQIBADANBg", "-----END PRIVATE KEY-----", "kind: Secret", "data: {a: b}"),
]
SEEDS = [1, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(2, 12))]


class Generator:
    def __init__(self, seed):
        self.random, self.secrets = random.Random(seed), []

    def value(self, is_secret=False, without=""):
        pieces = self.random.choices([each for each in PIECES if each not in without], k=self.random.randint(1, 5))
        if is_secret:
            pieces.insert(self.random.randint(0, len(pieces)), f"{PLANTED}{len(self.secrets)}")
            self.secrets.append("".join(pieces))
        return "".join(pieces)

    def scalar(self, value, indent):
        """Return YAML for the value, in one of the styles that can hold it."""
        styles = [json.dumps(value), json.dumps(value, ensure_ascii=False)]
        if "\n" not in value:
            styles.append("'" + value.replace("'", "''") + "'")
        if value == value.strip():
            styles += [sign + f"\n{value}".replace("\n", f"\n{indent}  ") for sign in ("|", "|-", ">")]
        return self.random.choice(styles)

    def entries(self, keys, is_secret):
        lines = []
        for key in keys:
            scalar = self.scalar(self.value(is_secret), "  ")
            comment = f" # was {PLANTED}" * (is_secret and "\n" not in scalar and self.random.random() < 0.3)
            lines.append(f"  {key}: {'&p ' * (not lines)}{scalar}{comment}\n")
        return "".join(lines) + "  alias: *p\n"

    def document(self, name):
        kind = self.random.choice(["Secret", "Secret", "ConfigMap", "PodTemplate"])
        head = f"apiVersion: v1\nkind: {kind}\nmetadata:\n  name: {name}\n"
        if kind == "Secret":
            field = self.random.choice(["stringData:", "stringData :", "stringData: &d", '"stringData":'])
            encoded = base64.b64encode(self.value(is_secret=True).encode()).decode()
            return f"{head}{field}\n{self.entries(['a', 'name', 'url'], True)}data: {{b: {encoded}}}\n"
        if kind == "ConfigMap":
            return f"{head}data:\n{self.entries(['a', 'db_password', 'app.yaml', 'run.sh'], False)}"
        script = "\n".join(["set -e", *self.random.sample(SCRIPT_LINES, 5), "true"])
        return (
            f"{head}template:\n  spec:\n    containers:\n    - name: a\n      image: b\n      args:\n"
            f"      - {self.scalar(script, ' ' * 6)}\n      env:\n      - name: DB_PASSWORD\n"
            f"        value: {self.scalar(self.value(), ' ' * 8)}\n"
        )

    def word(self, text):
        """Return the text as one word for a shell, quoted in one of three ways."""
        double = '"' + "".join("\\" * (each in '"$`\\') + each for each in text) + '"'
        escaped = "".join("\\" * (not each.isalnum()) + each for each in text)
        return self.random.choice([shlex.quote(text), double, escaped])

    def command(self, name):
        def pair(key, is_secret):
            return f"{key}={self.word(self.value(is_secret, without='“’' + chr(10) + chr(160)))}"

        kind = self.random.choice(["secret generic", "secret generic", "configmap", "patch"])
        if kind == "patch":
            patch = json.dumps({"stringData": {"a": self.value(is_secret=True)}})
            return f"kubectl patch -p {self.word(patch)} secret base-{name}"
        literals = (f"--from-literal={pair(key, kind != 'configmap')}" for key in ("a", "db_password"))
        return f"kubectl create {kind} {' '.join(literals)} {name}"


@pytest.fixture
def twin(lab, namespace):
    lab.create_namespace(name := f"{namespace}-twin")
    yield name
    lab.delete_namespace(name)


@pytest.fixture
def model(bot):
    with ModelServer() as server:
        bot.set(**server.settings())
        yield server


def contents(lab, namespace):
    found = json.loads(lab.kubectl("get", "secrets,configmaps,podtemplates", "-n", namespace, "-o", "json"))["items"]
    return {(each["kind"], each["metadata"]["name"]): each.get("data") or each.get("template") for each in found}


def approve(bot, namespace, text, files=()):
    answer = bot.ask(text, files, namespace=namespace)
    outcome = bot.approve(answer)
    assert outcome.plans[0].state == "done", outcome.reply.as_text()
    return answer.reply.as_text() + outcome.reply.as_text()


def assert_nothing_leaked(bot, model, generator, replies, messages):
    """Also sends each message with a question, which no parser takes, so that the model is shown it."""
    for message in messages:
        model.script("It looks fine.")
        replies.append(bot.ask(f"does anything here strike you as odd\n```\n{message}\n```").reply.as_text())
        assert "It looks fine." in replies[-1]
    everything = "\n".join([*replies, bot.stored(), *(each.text for each in model.requests)])
    encoded = [base64.b64encode(value.encode()).decode() for value in generator.secrets]
    for leak in (PLANTED, *encoded):
        assert leak not in everything, everything[max(0, everything.find(leak) - 200) :][:400]


@pytest.mark.parametrize("seed", SEEDS)
def test_manifests_are_written_as_kubectl_writes_them(bot, lab, namespace, twin, model, seed):
    generator, replies = Generator(seed), []
    manifests = ["---\n".join(generator.document(f"m{batch}-{n}") for n in range(12)) for batch in range(5)]
    lab.kubectl("create", "-n", twin, "-f", "-", stdin="---\n".join(manifests))
    pasted, with_crlf, with_cr, attached, indented = manifests
    messages = [pasted, with_crlf.replace("\n", "\r\n"), with_cr.replace("\n", "\r")]
    messages.append(indented.replace("\n  name:", "\n\xa0\xa0name:", 1))
    for message in messages:
        replies.append(approve(bot, namespace, f"```\n{message}```"))
    replies.append(approve(bot, namespace, "apply this", [attached]))
    assert contents(lab, namespace) == contents(lab, twin)
    assert_nothing_leaked(bot, model, generator, replies, [*messages, attached])


@pytest.mark.parametrize("seed", SEEDS)
def test_commands_write_what_kubectl_writes(bot, lab, namespace, twin, model, seed):
    generator, names = Generator(seed), [f"c{number}" for number in range(24)]
    bases = "".join(
        json.dumps({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": f"base-{n}"}}) for n in names
    )
    script = "\n".join(map(generator.command, names))
    for each in (namespace, twin):
        lab.kubectl("create", "-n", each, "-f", "-", stdin=bases)
    split = subprocess.run(
        ["sh"],
        input=f"kubectl() {{ printf '%s\\0' \"$@\"; echo; }}\n{script}",
        capture_output=True,
        text=True,
        check=True,
    )
    for words in split.stdout.split("\0\n")[:-1]:
        lab.kubectl("-n", twin, *words.split("\0"))
    replies = [approve(bot, namespace, f"```\n{script}\n```")]
    assert contents(lab, namespace) == contents(lab, twin)
    assert_nothing_leaked(bot, model, generator, replies, [script])

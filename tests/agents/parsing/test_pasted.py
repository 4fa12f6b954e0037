import json
import textwrap

import pytest
import yaml

from agents.parsing import pasted
from core.request import TypedMessage
from tests import samples

MANIFEST = """\
apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
  labels:
    tier: "back"
data:
  Makefile: |
    all:
    \techo “done”
"""
EXPECTED = yaml.safe_load(MANIFEST)
TABBED = MANIFEST.replace("\n    ", "\n\t\t").replace("\n  ", "\n\t")


def proposed(bot, text, files=(), **where):
    answer = bot.ask(text, files, **where)
    assert answer.plans, answer.reply.as_text()
    return [step.operation for step in answer.plans[0].plan.steps]


@pytest.mark.parametrize(
    ("text", "files"),
    [
        (MANIFEST, []),
        (f"```{MANIFEST}```", []),
        (f"please apply this:\n```yaml\n# settings\n---\n{MANIFEST}```\nthanks!", []),
        (f"apply {MANIFEST}", []),
        (f"Can you deploy the following manifest?\n\n{MANIFEST}\nThanks", []),
        (f"kubectl apply -f -\n```\n{MANIFEST}```", []),
        (f"```\ncat <<EOF | kubectl apply -f -\n{MANIFEST}EOF\n```", []),
        (MANIFEST.replace("\n", "\r\n"), []),
        (TABBED, []),
        (MANIFEST.replace('"back"', "“back”").replace("\n  name", "\n\xa0\xa0name"), []),
        ("apply:\n" + textwrap.indent(MANIFEST, "    "), []),
        (json.dumps(EXPECTED, indent="\t"), []),
        (yaml.safe_dump({"apiVersion": "v1", "kind": "List", "items": [EXPECTED]}), []),
        ("", ["\ufeff" + MANIFEST]),
        ("apply the attached file", [MANIFEST]),
        ("kubectl apply -f settings.yaml", [MANIFEST]),
    ],
    ids=lambda value: value[:24] if isinstance(value, str) else "",
)
def test_a_manifest_is_read_however_it_was_pasted(bot, text, files):
    [operation] = proposed(bot, text, files)
    assert (operation.type, operation.target.place) == ("apply", "default/settings")
    assert (operation.body["data"], operation.body["metadata"]["labels"]) == (EXPECTED["data"], {"tier": "back"})


@pytest.mark.parametrize(
    "text",
    [
        f"what does this do?\n```\n{MANIFEST}```",
        f"don't apply this yet:\n{MANIFEST}",
        f"apply this tomorrow\n{MANIFEST}",
        f"apply this?\n{MANIFEST}",
        f"{MANIFEST}\nis anything wrong with it?",
        f"apply this:\n```\n{MANIFEST}```\nbut change the tier first",
        f"I applied\n{MANIFEST}",
    ],
    ids=lambda text: text.replace(MANIFEST, "…"),
)
def test_words_that_are_not_an_instruction_make_no_plan(bot, text):
    assert [*pasted.parse(TypedMessage(text))] == []
    assert bot.ask(text).plans == ()


def test_the_instruction_names_the_verb_the_namespace_and_the_cluster(bot, lab, namespace):
    target = samples.create(lab, namespace, EXPECTED)
    [operation] = proposed(bot, f"delete this from {namespace} on lab:\n{MANIFEST}")
    assert (operation.type, operation.target) == ("delete", target)


def test_a_namespace_is_made_before_what_goes_in_it(bot):
    inside = MANIFEST.replace("  name:", "  namespace: brand-new\n  name:")
    found = proposed(bot, f"{inside}—-\napiVersion: v1\nkind: Namespace\nmetadata: {{name: brand-new}}\n---\n")
    assert [operation.target.kind for operation in found] == ["Namespace", "ConfigMap"]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (MANIFEST.replace("  labels:", " labels:"), "broken at line 5"),
        ("apply this\n```\n" + MANIFEST.replace('"back"', '"back') + "```", 'That line reads: tier: "back'),
        (MANIFEST + "kind: Secret", "the key kind appears twice"),
        (MANIFEST.replace("apiVersion: v1\n", ""), "Document 1 has no apiVersion"),
        (MANIFEST + "---\napiVersion: v1\nkind: Service\n", "Document 2 has no metadata.name"),
        (MANIFEST.replace("ConfigMap", "Configmap"), "Did you mean ConfigMap"),
        (MANIFEST.replace("data:\n  M", "datum:\n  M"), "datum"),
        (
            "apply in a\n" + MANIFEST.replace("  name:", "  namespace: b\n  name:"),
            "says namespace b, but you asked for a",
        ),
    ],
    ids=lambda text: text[-24:],
)
def test_a_bad_manifest_is_told_what_is_wrong(bot, text, said):
    answer = bot.ask(text)
    assert said in answer.reply.as_text()
    assert (answer.reply.status, answer.plans) == ("failed", ())

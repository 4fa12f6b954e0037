"""Whatever a valid manifest holds, it passes through a message unchanged. Nothing here needs a cluster."""

import random

import pytest

from agents.parsing.kubectl.chat_text import fenced, scripts_in
from agents.parsing.kubectl.shell import pipelines
from agents.parsing.kubectl.yaml_input import read_yaml
from core.yaml_text import dump

PIECES = [*"ab  \n\n\t\xa0\u200b“”‘’'\"`–•#-:", "```", "```yaml", "“a”", "---", "<<END", "kind: x", "thanks"]


def manifests():
    rng = random.Random(14)
    for _ in range(400):
        data = {key: "".join(rng.choices(PIECES, k=rng.randint(1, 6))) for key in "ab"}
        fields = [("apiVersion", "v1"), ("kind", "ConfigMap"), ("metadata", {"name": "web"}), ("data", data)]
        yield dict(rng.sample(fields, len(fields)))


def from_a_fence(text):
    return next(piece for piece, in_fence in fenced(f"apply this:\n```\n{text}```\nthanks") if in_fence)


def from_a_here_document(text):
    return pipelines(scripts_in(f"```\nkubectl apply -f - <<'EOF'\n{text}EOF\n```")[0][-1])[0].stdin


@pytest.mark.parametrize("route", [str, from_a_fence, from_a_here_document])
def test_a_valid_manifest_keeps_its_values(route):
    for manifest in manifests():
        parsed = read_yaml(route(dump(manifest)))
        assert parsed.documents == [manifest], dump(manifest)
        assert not any("repaired" in note for note in parsed.notes)


@pytest.mark.parametrize("indent", ["\t", "\xa0\xa0"])
def test_repairing_the_indentation_leaves_the_values_alone(indent):
    text = "kind: ConfigMap\ndata:\n>a: “x” – y\n>b: 10\xa0km\n>c: 'x\u200b\ty'\n>d: |\n>>“x”\n>>\t– y\xa0\n"
    parsed = read_yaml(text.replace(">", indent))
    assert parsed.documents == read_yaml(text.replace(">", "  ")).documents
    assert "spaces on lines 3, 4, 5, 6, 7 and 8" in parsed.notes[0]


@pytest.mark.parametrize("body", ["kind: A\nb: c```", "kind: A\nb: c```\nd: e"])
def test_a_fence_that_closes_on_the_last_line_takes_only_its_own_backticks(body):
    assert fenced(f"```{body}``` thanks") == [("", False), (body, True), (" thanks", False)]

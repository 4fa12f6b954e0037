import pytest
import yaml

from core.errors import KubehandError
from tests.saved_tools import FOLDER, SAMPLES, edited, sample
from tool_store.generated import proof
from tool_store.generated.definition import Example
from tool_store.generated.examples import flaws
from tool_store.generated.sandbox import Fault

ANSWERS = {
    "pods_without_limits": [("payments", "ledger", 2), ("search", "indexer", 2)],
    "memory_requests_by_label": [("payments", 1, 1536 << 20), ("search", 2, 384 << 20), ("shop", 4, 328 << 20)],
    "deployments_without_pdb": [("cart", 2)],
    "unused_configmaps": [("leftover",)],
    "set_missing_memory_limits": [("cart", "app")],
}
# What docs/results.md reports. No example has the object that would show these up.
NOT_CAUGHT = {"keeps only the first 20 rows", "takes a sidecar for an init container", "misses optional references"}


@pytest.mark.parametrize("name", SAMPLES)
def test_a_right_tool_passes_and_answers_rightly_and_writes_nothing(bot, lab, shop, name):
    rows = proof.prove(bot.context(), sample(name), {"namespace": shop}).rows
    assert [tuple(cell for key, cell in row.items() if key not in ("namespace", "age")) for row in rows] == ANSWERS[
        name
    ]
    assert lab.writes(shop, user_agent="kubehand/") == []


def test_plausible_but_wrong_programs_are_caught_except_those_that_the_docs_admit(bot, shop, sandbox):
    context, verdicts = bot.context(), {}
    for name, mistakes in yaml.safe_load((FOLDER / "wrong_programs.yaml").read_text()).items():
        for mistake, (old, new) in mistakes.items():
            wrong = edited(edited(sample(name), old, new), "def run", "import json\ndef run")
            try:
                proof.check_types(sandbox, wrong.contract, wrong.source)
                proof.check_examples(sandbox, context, wrong)
                proof.check_dependence(sandbox, context, wrong)
                proof.check_live(sandbox, context, wrong, {"namespace": shop})
                verdicts[name, mistake] = None
            except Fault as fault:
                verdicts[name, mistake] = str(fault)
            print(f"{name}, {mistake}: {(verdicts[name, mistake] or 'NOT CAUGHT')[:110]!r}")
    assert len(verdicts) == 40
    assert {mistake for (_, mistake), verdict in verdicts.items() if verdict is None} == NOT_CAUGHT


def test_code_that_answers_from_its_arguments_alone_is_rejected(bot, shop):
    _, _, third, fourth = sample().examples
    table = f"{list(third.rows)} if minimum == 1 else {list(fourth.rows)}"
    source = f"{sample().contract.signature}\n    list_objects('pods', namespace)\n    return {table}"
    with pytest.raises(Fault, match="does not depend on what it reads"):
        proof.prove(bot.context(), sample().model_copy(update={"source": source, "examples": (third, fourth)}), {})


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("if unlimited >=", 'if name_of(pod) == "two-1" or unlimited >=', "names two-1, which only the examples have"),
        ("    rows: list", '    list_objects("pods", namespace)[0]\n    rows: list', "cluster with no objects"),
        ("minimum: int", "least: int", "must define exactly"),
        ("    rows: list", "    list_objects(3)\n    rows: list", "type check failed"),
        ("    rows: list", "  rows: list", "not valid Python"),
        ('"unlimited": unlimited', '"unlimited": str(unlimited)', "unlimited is integer, but holds the str"),
        ('"pod": name_of(pod)', '"pod": dig(pod, "spec", "priority", default=name_of(pod))', "live cluster"),
    ],
)
def test_each_check_says_what_to_repair(bot, shop, old, new, reason):
    with pytest.raises(Fault, match=reason):
        proof.prove(bot.context(), edited(sample(), old, new), {"namespace": shop})


def test_a_change_that_the_server_would_refuse_is_a_fault(bot, shop, sandbox):
    misspelt = edited(sample("set_missing_memory_limits"), '"resources": {"limits"', '"resorces": {"limits"')
    with pytest.raises(Fault, match=r"fails a dry run.*resorces"):
        proof.check_live(sandbox, bot.context(), misspelt, {"namespace": shop})


def test_being_refused_the_live_read_is_not_blamed_on_the_code(bot, shop):
    bot.configure(people={"dev": {"terminal": "dev", "user": "nobody-in-particular"}})
    with pytest.raises(KubehandError) as caught:
        proof.prove(bot.context(), sample(), {"namespace": shop})
    assert caught.value.status == 403


def test_examples_must_be_real_objects_with_more_than_one_answer(bot):
    def pod(**spec):
        return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a", "namespace": "b"}, "spec": spec}

    examples = [
        Example(about="a", objects=[pod(containers=[{"name": "a", "resources": {"limit": {}}}])], rows=[]),
        Example(about="b", objects=[pod(containers={"name": "a"}), pod(nodeSelector={"any": "key"})], rows=[]),
        Example(about="c", objects=[{"kind": "Pod"}], rows=[]),
        Example(about="d", arguments={"minimum": "few"}, objects=[], rows=[]),
    ]
    assert flaws(bot.context().reader, sample().contract, examples) == [
        "Example 1: Pod.spec.containers.resources has no field limit. Did you mean limits?",
        "Example 2: Pod.spec.containers must be of type array.",
        "Example 3: every object needs apiVersion, kind and metadata.name.",
        'Example 4: minimum must be of type integer, and "few" is not.',
        "Every example expects the same answer, so a constant would pass.",
    ]

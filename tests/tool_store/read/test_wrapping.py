"""`pipe` and `dry_run` are reads, so whatever calls they are given, nothing changes and no plan is made."""

import pytest

from core.tool_call import call
from tests import samples


@pytest.mark.parametrize(
    ("wrapper", "inner"),
    [("pipe", "delete"), ("pipe", "freeze"), ("pipe", "saved_x"), ("dry_run", "freeze"), ("dry_run", "saved_x")],
)
def test_a_wrapper_refuses_a_call_of_the_wrong_kind(bot, lab, namespace, wrapper, inner):
    target = samples.create(lab, namespace, samples.config_map())
    wrapped = call(inner, target) if inner == "delete" else call(inner)
    answer = bot.ask((call(wrapper, calls=[wrapped], filters=[] if wrapper == "pipe" else None),))
    assert (answer.reply.status, answer.plans) == ("refused", ())
    assert f"{inner} cannot be used there" in answer.reply.as_text()


def test_a_dry_run_can_be_piped(bot, lab, namespace):
    samples.create(lab, namespace, samples.config_map("a"))
    answer = bot.ask("kubectl label cm a b=c --dry-run=server | grep b:", namespace=namespace)
    assert (answer.reply.parts[0].text.split(), answer.plans) == (["+", "b:", "c"], ())

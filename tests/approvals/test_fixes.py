from approvals.fixes import SuggestedFix, create_call
from cluster.rbac import Permission, Subject, smallest_grant
from core.ref import Ref
from core.tool_call import call


def test_a_grant_shown_as_a_command_creates_what_its_button_does(bot, namespace):
    grant = smallest_grant(
        Subject("ServiceAccount", "default", namespace), Permission("list", "pods", namespace=namespace)
    )
    fix = SuggestedFix(label="Grant", calls=(create_call("lab", *grant),))
    pressed, typed = (bot.ask(each).plans[0].plan for each in (fix.calls, fix.command))
    assert len(pressed.steps) == 2
    assert [step.after for step in typed.steps] == [step.after for step in pressed.steps]


def test_a_fix_for_a_node_takes_no_namespace(bot, namespace):
    node = Ref.of(next(bot.context().reader.list("nodes")))
    fix = SuggestedFix(label="Cordon", calls=(call("node", node, cluster="lab", action="cordon"),))
    assert fix.command == f"kubectl cordon {node.name} --context lab"
    assert bot.ask(fix.calls, namespace=namespace).plans[0].plan.steps[0].operation.target == node
